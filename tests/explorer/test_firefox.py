"""Upload, download and playback in a stock Firefox, driven through WebDriver BiDi."""

import asyncio
import itertools
import json
import re
import shutil
import subprocess

import matplotlib.image
import numpy as np
import pandas as pd
import pytest

from .driver import IS_IDLE, TIMEOUT_MS

pytestmark = pytest.mark.slow

# The browser must reach nothing but the explorer, whose address needs no DNS.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "browser.download.folderList": 2,
    "browser.download.useDownloadDir": True,
    "browser.download.alwaysOpenPanel": False,
}


class Session:
    """A BiDi connection to Firefox's first tab."""

    def __init__(self, socket):
        self._socket, self._ids, self.context = socket, itertools.count(), None

    async def send_command(self, method, **parameters):
        command_id = next(self._ids)
        await self._socket.write_message(
            json.dumps({"id": command_id, "method": method, "params": parameters})
        )
        while (message := json.loads(await self._socket.read_message())).get("id") != command_id:
            pass
        assert message["type"] == "success", message
        return message["result"]

    async def evaluate_script(self, expression):
        options = {"target": {"context": self.context}, "awaitPromise": True, "userActivation": True}
        result = await self.send_command("script.evaluate", expression=expression, **options)
        assert result["type"] == "success", result
        return result["result"]

    async def wait_until(self, condition):
        while not (await self.evaluate_script(f"Boolean({condition})"))["value"]:
            await asyncio.sleep(0.1)

    async def download_file(self, kind, path):
        await self.evaluate_script(f"getById('save-{kind}').click()")
        while not (path.exists() and path.stat().st_size) or any(path.parent.glob("*.part")):
            await asyncio.sleep(0.1)
        return path


async def use_explorer(browser_url, url, directory):
    from tornado.websocket import websocket_connect

    socket = await websocket_connect(f"{browser_url}/session")
    session = Session(socket)
    await session.send_command("session.new", capabilities={})
    session.context = (await session.send_command("browsingContext.create", type="tab"))["context"]
    await session.send_command("browsingContext.navigate", context=session.context, url=url, wait="complete")
    (directory / "edges.csv").write_text("source,target\nAnn,Bo\nBo,Cy\nCy,Ann\nCy,Dee\n")
    element = {"sharedId": (await session.evaluate_script("getById('upload')"))["sharedId"]}
    files = [str(directory / "edges.csv")]
    await session.send_command("input.setFiles", context=session.context, element=element, files=files)
    await session.wait_until(f"location.search.includes('edges.csv') && {IS_IDLE}")

    paths = pd.read_csv(await session.download_file("data", directory / "doxa-network.csv"), index_col="time")
    assert paths.columns.tolist() == ["Ann", "Bo", "Cy", "Dee"]
    await session.evaluate_script("getById('play').click()")
    await session.wait_until("getById('scrub').value > 3")
    shown = await session.evaluate_script(
        "getById('scrub').dispatchEvent(new Event('input')),"
        "JSON.stringify([getById('scrub').value, [...getModel('agents').data.belief]])"
    )
    frame, beliefs = json.loads(shown["value"])
    np.testing.assert_allclose(beliefs, paths.iloc[int(frame)], atol=1e-6)
    image = matplotlib.image.imread(await session.download_file("figure", directory / "doxa-network.png"))
    assert (np.ptp(image[..., :3], axis=2) > 0.2).mean() > 0.002
    await session.send_command("browser.close")
    socket.close()


def test_upload_download_and_playback(require_browser, url, tmp_path):
    executable = require_browser(shutil.which("firefox-esr") or shutil.which("firefox"), "Firefox")
    (profile := tmp_path / "profile").mkdir()
    preferences = PREFERENCES | {"browser.download.dir": str(tmp_path)}
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items()]
    (profile / "user.js").write_text("".join(lines))
    command = [executable, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as firefox:
        try:
            browser_url = next(match[0] for line in firefox.stderr if (match := re.search(r"ws://\S+", line)))
            asyncio.run(asyncio.wait_for(use_explorer(browser_url, url, tmp_path), TIMEOUT_MS / 1000))
        finally:
            firefox.terminate()
