"""The report of a large run, in headless Chromium: python benchmarks/jobs_report.py OUT.jsonl [RECORDS]

The results are repeated up to RECORDS (10,000). Times are CPU time: the command's, then that of the page's thread."""

import itertools
import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from grammarc.cli.page import page
from grammarc.cli.records import read_results


def main(results: Path, count: int) -> None:
    lines = itertools.cycle(map(json.loads, results.read_bytes().splitlines()))
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        many, html = Path(folder, "many.jsonl"), Path(folder, "report.html")
        many.write_text("".join(json.dumps(next(lines) | {"index": index}) + "\n" for index in range(count)))
        started = time.process_time()
        html.write_text(page(read_results(many)), encoding="utf-8")
        print(f"write: {time.process_time() - started:.1f} s, {html.stat().st_size / 1e6:.1f} MB")

        tab = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        tools = tab.context.new_cdp_session(tab)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        before = 0.0
        for name, action in {
            "open": lambda: tab.goto(html.as_uri()),
            "search": lambda: tab.fill("#search", "a"),
            "sort": lambda: tab.select_option("#order", "initial_g"),
            "next page": lambda: tab.click("#next"),
        }.items():
            action()
            tab.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
            metrics = {metric["name"]: metric["value"] for metric in tools.send("Performance.getMetrics")["metrics"]}
            print(f"{name}: {1000 * (metrics['TaskDuration'] - before):.0f} ms")
            before = metrics["TaskDuration"]


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 10_000)
