"""Opens a report in headless Chromium, through its debugging pipe.

    with open_report(folder / "report.html") as page:
        assert page.count("figure img") == 3
        assert "Thickness" in page.text()

The test fails on a console error, a broken picture, or a request for anything but the file itself, and is
skipped without Chromium. To look at a report: python tests/browser.py report.html screenshot.png
"""

import base64
import contextlib
import json
import os
import select
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support import need

FLAGS = [
    "--headless",
    "--no-sandbox",  # CI runs as root
    "--remote-debugging-pipe",
    "--window-size=1200,900",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    # The browser itself stays off the network too.
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


class Page:
    def __init__(self, process):
        self.process, self.unread, self.serial, self.session, self.events = process, b"", 0, {}, []

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 120)[0], "Chromium does not answer"
            piece = os.read(self.process.stdout.fileno(), 1 << 20)
            assert piece, "Chromium has ended"
            self.unread += piece
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        """One command of the Chrome DevTools Protocol."""
        self.serial += 1
        command = {"id": self.serial, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        self.process.stdin.flush()
        while (answer := self.receive()).get("id") != self.serial:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def load(self, url):
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        for domain in ["Page", "Runtime", "Log", "Network"]:
            self.call(f"{domain}.enable")
        self.call("Page.setLifecycleEventsEnabled", enabled=True)
        loader = self.call("Page.navigate", url=url)["loaderId"]
        while ("load", loader) not in [(e["name"], e["loaderId"]) for e in self.seen("Page.lifecycleEvent")]:
            self.receive()

    def evaluate(self, expression):
        """The value of a JavaScript expression."""
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def count(self, selector):
        return self.evaluate(f"document.querySelectorAll({json.dumps(selector)}).length")

    def text(self, selector="body"):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).innerText")

    def scroll_frames(self, steps):
        """Turns the wheel over the first set of frames, and gives the caption then shown."""
        turn = f"new WheelEvent('wheel', {{deltaY: {100 if steps > 0 else -100}}})"
        for _ in range(abs(steps)):
            self.evaluate(f"document.querySelector('.frames').dispatchEvent({turn})")
        return self.text(".frames figcaption")

    def screenshot(self, path):
        """Saves the whole page as a PNG."""
        size = self.call("Page.getLayoutMetrics")["cssContentSize"]
        shot = self.call("Page.captureScreenshot", captureBeyondViewport=True, clip={**size, "scale": 1})
        Path(path).write_bytes(base64.b64decode(shot["data"]))

    def problems(self, url):
        broken = self.evaluate("[...document.images].filter(i => !i.naturalWidth).map(i => i.alt)")
        requests = [event["request"]["url"] for event in self.seen("Network.requestWillBeSent")]
        entries = [event["entry"] for event in self.seen("Log.entryAdded")]
        return [
            *(f"broken picture: {name}" for name in broken),
            *(f"request: {other}" for other in requests if other != url and not other.startswith("data:")),
            *(f"console: {entry['text']}" for entry in entries if entry["level"] == "error"),
            *(f"console: {e['args']}" for e in self.seen("Runtime.consoleAPICalled") if e["type"] == "error"),
            *(f"exception: {event['exceptionDetails']}" for event in self.seen("Runtime.exceptionThrown")),
        ]


@contextlib.contextmanager
def open_report(path):
    program = shutil.which("chromium") or shutil.which("google-chrome")
    need(program, "chromium")
    url = Path(path).resolve(strict=True).as_uri()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        # Chromium reads commands from descriptor 3 and answers on 4.
        shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        command = [*shell, program, *FLAGS, f"--user-data-dir={profile}"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            try:
                page = Page(process)
                page.load(url)
                yield page
                problems = page.problems(url)
                assert not problems, "\n".join(problems)
            finally:
                process.terminate()


if __name__ == "__main__":
    with open_report(sys.argv[1]) as opened:
        opened.screenshot(sys.argv[2])
