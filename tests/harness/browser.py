"""Drives headless Chromium through its DevTools protocol, over two pipes."""

import fcntl
import json
import os
import select
import shutil
import subprocess

from harness import TIMEOUT_S

PROGRAMS = ["chromium", "google-chrome", "chromium-browser"]
# Root cannot use the sandbox. No host name resolves, so the browser stays off the network.
FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
]
COMPLAINTS = {"Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"}


def find_program():
    """None if there is no browser. Ubuntu's is a snap, which cannot read a test's folder."""
    for path in filter(None, map(shutil.which, PROGRAMS)):
        version = subprocess.run([path, "--version"], capture_output=True, text=True, check=False)
        if version.returncode == 0 and "snap" not in version.stdout:
            return path
    return None


class Browser:
    def __init__(self, program, profile):
        commands, self._commands = os.pipe()
        self._answers, answers = os.pipe()
        ends = [fcntl.fcntl(end, fcntl.F_DUPFD, 10) for end in (commands, answers)]
        self._process = subprocess.Popen(
            ["bash", "-c", f'exec "$@" 3<&{ends[0]} 4>&{ends[1]}', "-", program, *FLAGS]
            + [f"--user-data-dir={profile}"],
            pass_fds=ends,
            stderr=subprocess.DEVNULL,
        )
        for end in (commands, answers, *ends):
            os.close(end)
        self._unread = b""
        self._serial = 0
        self._tab = {}
        self.notices = []
        target = self.call("Target.createTarget", url="about:blank")
        self._tab = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        os.close(self._commands)  # The browser exits at the end of this pipe.
        self._process.wait(TIMEOUT_S)
        os.close(self._answers)

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._answers], [], [], TIMEOUT_S)[0], "the browser hangs"
            more = os.read(self._answers, 1 << 20)
            assert more, "the browser exited"
            self._unread += more
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.notices.append(message)
        return message

    def call(self, method, **params):
        self._serial += 1
        command = {"id": self._serial, "method": method, "params": params, **self._tab}
        os.write(self._commands, json.dumps(command).encode() + b"\0")
        while (answer := self._receive()).get("id") != self._serial:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def open(self, path, width=1280, scheme="light"):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=features)
        self.notices.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not any(notice["method"] == "Page.loadEventFired" for notice in self.notices):
            self._receive()

    def evaluate(self, expression):
        answer = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        """Of the matching elements that are displayed."""
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})]"
            ".filter((node) => node.checkVisibility()).map((node) => node.textContent)"
        )

    def point_in(self, selector, across=0.5, down=0.5):
        """Scrolls to the element, and gives the point at these fractions of its size."""
        return self.evaluate(
            f"{{ const node = document.querySelector({json.dumps(selector)});"
            "node.scrollIntoView({block: 'center'}); const box = node.getBoundingClientRect();"
            f"({{x: box.x + box.width * {across}, y: box.y + box.height * {down}}}) }}"
        )

    def hover(self, selector, **where):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **self.point_in(selector, **where))

    def click(self, selector, **where):
        point = self.point_in(selector, **where)
        for step in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=step, button="left", clickCount=1, **point)

    def press(self, selector, key):
        self.evaluate(f"document.querySelector({json.dumps(selector)}).focus()")
        text = {"Enter": "\r"}.get(key, key if len(key) == 1 else "")
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=text)
        self.call("Input.dispatchKeyEvent", type="keyUp", key=key)

    def type(self, selector, text):
        """Replaces the field's content."""
        field = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(f"{field}.focus(); {field}.select()")
        self.call("Input.insertText", text=text)

    def complaints(self):
        """Exceptions, console output and breaches of the content security policy."""
        return [notice for notice in self.notices if notice["method"] in COMPLAINTS]

    def requests(self):
        sent = [n["params"] for n in self.notices if n["method"] == "Network.requestWillBeSent"]
        return [each["request"]["url"] for each in sent]
