"""The explorer in a real Chromium without a GPU: from a slider to the redrawn page, and playback."""

from collections.abc import Iterator
from statistics import median

from benchmarks.harness import Row
from tests.explorer.driver import WAIT_FOR_PAINT, Tab, find_browser, start_browser, start_explorer

MOVE_COUNT = 12
SLIDERS = [
    ("100 allies", "", "learning_rate"),
    ("100 agents, new partisans", "", "partisan_share"),
    ("100 agents, a new network", "", "seed"),
    ("100 opponents", "?preset=wrong_first", "learning_rate"),
    ("1,000 allies", "?agents=1000", "learning_rate"),
    ("election with 100 agents", "election", "strength"),
    ("stress test of 150 polls", "polls", "peak_days"),
]
_TIME_REDRAW = f"""() => {{
    const previousId = doxa.reply.id;
    window.redraw = new Promise((resolve) => addEventListener("keydown", async ({{ timeStamp }}) => {{
        while (doxa.reply.id === previousId) await new Promise((next) => setTimeout(next, 2));
        await ({WAIT_FOR_PAINT})();
        resolve(performance.now() - timeStamp);
    }}, {{ once: true, capture: true }}));
}}"""
_TIME_FRAME = f"""async () => {{
    const scrub = document.getElementById("scrub"), start = performance.now();
    for (let frame = 0; frame < 50; frame++) {{
        scrub.value = frame;
        scrub.dispatchEvent(new Event("input"));
        await ({WAIT_FOR_PAINT})();
    }}
    return (performance.now() - start) / 50;
}}"""
_COUNT_FRAMES = """async () => {
    let frameCount = 0;
    new MutationObserver(() => frameCount++).observe(document.getElementById("step"), { childList: true });
    document.getElementById("scrub").value = 0;
    document.getElementById("play").click();
    await new Promise((resolve) => setTimeout(resolve, 2000));
    return frameCount / 2;
}"""


def time_redraw(tab: Tab, slider: str) -> float:
    tab.page.evaluate(_TIME_REDRAW)
    tab.press_key(slider)
    return tab.page.evaluate("redraw") / 1000


def run_benchmarks() -> Iterator[Row]:
    if not find_browser():
        print("The explorer's benchmark needs Chromium on PATH, or DOXA_BROWSER.")
        return
    with start_explorer() as url, start_browser() as browser:
        context = browser.new_context()
        for view in ("election", "polls"):  # the warm-up
            Tab(context, url + view).page.close()
        for workload, query, slider in SLIDERS:
            tab = Tab(context, url + query)
            times = [time_redraw(tab, slider) for _ in range(MOVE_COUNT)]
            note = f"median of {MOVE_COUNT} moves; the slowest took {max(times) * 1000:.0f} ms"
            yield Row(f"Slider to redrawn page, {workload}", median(times), note=note)
            tab.page.close()
        for agent_count in (100, 1000, 10_000):
            tab = Tab(context, f"{url}?agents={agent_count}")
            seconds = tab.page.evaluate(_TIME_FRAME) / 1000
            note = f"playback shows {tab.page.evaluate(_COUNT_FRAMES):.0f} of its 25 frames a second"
            yield Row(f"One frame, {agent_count:,} agents", seconds, note=note)
            tab.page.close()
