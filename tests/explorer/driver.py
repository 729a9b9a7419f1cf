"""A real `doxa explore` and a real Chromium, for the tests and the benchmark."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

# The browser must reach nothing but the explorer.
FLAGS = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip
TIMEOUT_MS = 300_000  # a reply may have to wait for the engine to compile
LAPTOP, PHONE = {"width": 1366, "height": 768}, {"width": 390, "height": 844}
FIGURES = "[...Bokeh.index.query((view) => view.model.type === 'Figure' && view.el.offsetWidth > 0)]"
WAIT_FOR_PAINT = f"""async () => {{
    const isPending = (view) => view._invalidate_all || view._invalidated_painters.size > 0;
    while ({FIGURES}.some(isPending)) await new Promise((resolve) => setTimeout(resolve, 1));
}}"""
IS_IDLE = "window.doxa?.reply?.isComplete && doxa.reply.id === doxa.requestId && !doxa.pendingUploads"


def find_browser():
    names = [os.environ.get("DOXA_BROWSER"), "chromium", "chromium-browser", "google-chrome"]
    return next(filter(None, (shutil.which(name) for name in names if name)), None)


@contextmanager
def start_explorer(log=None):
    """Yield its URL, and stop it with SIGINT."""
    command = [sys.executable, "-m", "doxa", "explore", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
            server.send_signal(signal.SIGINT)
            assert server.wait(120) == 0, "the explorer did not stop cleanly"
        finally:
            server.kill()


@contextmanager
def start_browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser(), args=FLAGS)


class Tab:
    """A page of the explorer that records every request and error. Each action waits for its reply."""

    def __init__(self, context, url, viewport=LAPTOP):
        self.page, self.requests, self.errors = context.new_page(), [], []
        self.page.set_default_timeout(TIMEOUT_MS)
        self.page.set_viewport_size(viewport)
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("websocket", lambda socket: self.requests.append(socket.url))
        self.page.on("pageerror", lambda error: self.errors.append(error.message))
        self.page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        if url:
            self.open_url(url)

    def open_url(self, url):
        self.page.goto(url)
        self.wait_until_idle()

    def wait_until_idle(self, condition="true"):
        """Wait until the reply to the current address is complete and painted, and `condition` holds."""
        self.page.wait_for_function(f"() => {IS_IDLE} && ({condition})")
        self.page.evaluate("() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))")
        self.page.evaluate(WAIT_FOR_PAINT)

    def get_text(self, element_id):
        return self.page.locator(f"#{element_id}").text_content()

    def get_facts(self):
        columns = (self.page.locator(selector).all_text_contents() for selector in ("dt", "dd.value"))
        return dict(zip(*columns, strict=True))

    def get_rows(self, title):
        """Return the cells of the table whose title starts with `title`."""
        rows = self.page.locator(f'table[aria-label^="{title}"] tbody tr')
        return rows.evaluate_all(
            "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
        )

    def get_query(self):
        """Return the address's query, once the browser shows the current one."""
        self.page.wait_for_function("() => location.search === `?${doxa.state.saved.query}`")
        return self.page.evaluate("location.search")

    def get_control(self, name, container="settings"):
        container = "start" if name == "preset" else container
        return self.page.locator(f"#{container} [data-name={name}] > :is(input, select)")

    def press_key(self, name, key="ArrowRight"):
        self.get_control(name).press(key)
        self.wait_until_idle()

    def select_option(self, name, caption, container="settings"):
        self.get_control(name, container).select_option(label=caption)
        self.wait_until_idle()

    def enter_value(self, name, text, container="settings"):
        """Type into a text field, or move a slider."""
        self.get_control(name, container).fill(text)
        self.page.keyboard.press("Enter")
        self.wait_until_idle()

    def click_button(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).click()
        self.wait_until_idle()

    def open_view(self, title):
        self.page.get_by_role("link", name=title).click()
        self.page.wait_for_function("(title) => document.title.startsWith(title)", arg=title)
        self.wait_until_idle()

    def search_agents(self, text):
        self.page.fill("#search", text)
        self.page.wait_for_function("(text) => doxa.reply.search === text", arg=text)

    def upload_file(self, path):
        self.page.set_input_files("#upload", path)
        self.wait_until_idle("!document.getElementById('upload').value")

    def get_column(self, source, name):
        """Return what the browser holds in a plot's data source."""
        script = "([source, name]) => [...Bokeh.documents[0].get_model_by_name(source).get_column(name)]"
        return self.page.evaluate(script, [source, name])

    def locate_point(self, plot, x, y):
        """Scroll a plot into view, and return the pixel at these coordinates of it."""
        script = f"""([name, x, y]) => {{
            const view = {FIGURES}.find((view) => view.model.name === name);
            view.el.scrollIntoView({{ block: "center" }});
            const box = view.el.getBoundingClientRect();
            return [box.left + view.frame.x_scale.compute(x), box.top + view.frame.y_scale.compute(y)];
        }}"""
        return self.page.evaluate(script, [plot, x, y])

    def locate_agents(self, *labels):
        """Return the pixel midway between these agents."""
        rows = [self.get_column("agents", "label").index(str(label)) for label in labels]
        x, y = (sum(self.get_column("agents", axis)[row] for row in rows) / len(rows) for axis in "xy")
        return self.locate_point("picture", x, y)

    def click_pixel(self, pixel):
        request_id = self.page.evaluate("doxa.requestId")
        self.page.mouse.click(*pixel)
        self.wait_until_idle(f"doxa.requestId > {request_id}")

    def click_agents(self, *labels):
        self.click_pixel(self.locate_agents(*labels))

    def download_file(self, kind):
        with self.page.expect_download() as download:
            self.page.click(f"#save-{kind}")
        return download.value.path()
