"""A virtual screen, and a person at it whose pointer and keys are real X events."""

import json
import os
import subprocess
import time
from contextlib import contextmanager

# Part of each page: tells the server where the elements with a class `at-NAME` are on the screen.
REPORTS_PLACES = """
let corner = JSON.parse(localStorage.corner ?? 'null'), told;
addEventListener('mousemove', (event) => {
    localStorage.corner = JSON.stringify(corner = [event.screenX - event.clientX, event.screenY - event.clientY]) });
setInterval(() => {
    const places = {};
    for (const each of corner && !document.hidden ? document.querySelectorAll('[class*=at-]') : []) {
        const box = each.getBoundingClientRect();
        if (box.width) places[each.className.slice(3)] = [corner[0] + box.x + 8, corner[1] + box.y + box.height / 2];
    }
    const now = JSON.stringify(places);
    if (now !== told && corner) new Image().src = `/places?all=${encodeURIComponent(told = now)}&at=${Date.now()}`;
}, 30);
"""


@contextmanager
def virtual_display():
    """Start Xvfb, and give the value for DISPLAY."""
    reading, writing = os.pipe()
    command = ["Xvfb", "-displayfd", str(writing), "-screen", "0", "1600x1200x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, pass_fds=[writing], stderr=subprocess.DEVNULL) as xvfb, os.fdopen(reading) as number:
        os.close(writing)
        try:
            yield f":{number.readline().strip()}"
        finally:
            xvfb.terminate()


def wait_until(holds, what):
    deadline = time.monotonic() + 60
    while not (found := holds()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.03)
    return found


class Person:
    """Uses the pages of a server that have REPORTS_PLACES."""

    def __init__(self, display, server):
        self.display, self.server = display, server
        server.on("GET /places", 204)

    def xdotool(self, *words):
        subprocess.run(["xdotool", *map(str, words)], env={**os.environ, "DISPLAY": self.display}, check=True)

    def _places(self):
        reports = self.server.seen("GET /places")
        if not reports:  # A page learns where its window is from a move of the pointer.
            self.xdotool("mousemove", 700, 700, "mousemove", 710, 710)
        return json.loads(max(reports, key=lambda each: int(each.query["at"])).query["all"]) if reports else {}

    def sees(self, name):
        return [round(each) for each in wait_until(lambda: self._places().get(name), name)]

    def point_at(self, name):
        self.xdotool("mousemove", *self.sees(name), "sleep", 0.1)

    def click(self, name, *how):
        self.point_at(name)
        self.xdotool("click", *(how or [1]))

    def type(self, name, text):
        self.click(name)
        self.xdotool("type", text)

    def press(self, key):
        self.xdotool("key", key)
