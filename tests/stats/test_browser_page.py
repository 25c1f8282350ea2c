"""Opens the page in Chromium, and measures what it has drawn. PICTURES names a folder for screenshots."""

import html
import json
import os
import re
from typing import Any

from harness import FOLDER
from profiled import HOSTILE_NAME, StatsTest

# The page allows no script of its own, so another holds it in a frame and looks from outside.
PROBE = """<!DOCTYPE html><iframe src="report.html" width="1100" height="900"></iframe><pre id="seen"></pre>
<script>onload = () => {
  const page = frames[0].document, all = (selector, root = page) => [...root.querySelectorAll(selector)];
  const box = element => element.getBoundingClientRect();
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const holds = (a, b) => a.left <= b.left + 1 && b.right <= a.right + 1 && a.top <= b.top + 1 && b.bottom <= a.bottom + 1;
  const labels = all("svg text").map(box);
  seen.textContent = JSON.stringify({
    finding: page.querySelector("#findings li")?.textContent,
    figures: JSON.parse(page.querySelector("#figures").textContent),
    bars: all(".bar").map(bar => [box(bar).width, box(bar.firstChild).height]),
    maps: all(".map .plot").map(plot => box(plot).width),
    overlaps: labels.filter((a, at) => labels.slice(at + 1).some(b => meet(a, b))).length,
    clipped: all("svg text").filter(text => !holds(box(text.ownerSVGElement), box(text))).length,
    lowestLabel: Math.min(...labels.map(label => label.height)),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    loaded: frames[0].performance.getEntriesByType("resource").length,
    images: all("img").length,
  });
}</script>"""

CHROMIUM = (
    "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --user-data-dir=browser --allow-file-access-from-files "
    + ("--no-sandbox" if os.geteuid() == 0 else "")
)


class Page(StatsTest):
    def open(self, ranks: int, job: str) -> Any:
        self.shell(f"mpiexec --report report.html -n {ranks} ./jobs {job}")
        (FOLDER / "probe.html").write_text(PROBE)
        found = re.search(r'id="seen">(.+?)</pre>', self.shell(f"{CHROMIUM} --dump-dom probe.html").stdout)
        assert found
        if folder := os.environ.get("PICTURES"):
            self.shell(f"{CHROMIUM} --window-size=1100,1400 --screenshot={folder}/{job}-{ranks}.png report.html")
        return json.loads(html.unescape(found[1]))

    def is_readable(self, ranks: int) -> None:
        seen = self.open(ranks, "grid")
        self.assertEqual([seen[fault] for fault in ("overlaps", "clipped", "overflow", "loaded")], [0, 0, 0, 0])
        self.assertGreaterEqual(seen["lowestLabel"], 11)
        self.assertEqual(seen["finding"], seen["figures"]["findings"][0]["text"])
        self.assertEqual(len(seen["bars"]), ranks)
        self.assertGreaterEqual(min(width for width, _ in seen["bars"]), 3)
        longest = max(rank["run"] for rank in seen["figures"]["ranks"])
        for (_, height), rank in zip(seen["bars"], seen["figures"]["ranks"], strict=True):
            self.assertAlmostEqual(height, 200 * rank["computing"] / longest, delta=3)
        self.assertEqual(len(seen["maps"]), 2)
        self.assertGreaterEqual(min(seen["maps"]) / ranks, 1.5)

    def test_4_ranks(self) -> None:
        self.is_readable(4)

    def test_256_ranks(self) -> None:
        self.is_readable(256)

    def test_names_stay_text(self) -> None:
        seen = self.open(2, "hostile")
        self.assertIn(f"at {HOSTILE_NAME}:4 in MPI_Barrier", seen["finding"])
        self.assertEqual(seen["images"], 0)
