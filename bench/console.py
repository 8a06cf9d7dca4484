"""How soon each page of the console is usable, in Chromium, on a large tenant."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Page, sync_playwright

from rig import ROUNDS, Broker, broker, print_table, spread

QUEUES = 10_000
DEPTH = 1_000_000
WANTED = f"order-{DEPTH - 1}"

# Runs before the page's own script. window.usable gives the page's clock at the first frame after
# an element matches the selector.
STOPWATCH = """
window.usable = (selector) => new Promise((resolve) => {
  const check = () => {
    if (!document.querySelector(selector)) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  };
  const observer = new MutationObserver(check);
  observer.observe(document, { subtree: true, childList: true, attributes: true });
});
window.opened = usable(sessionStorage.awaited ?? "h1");
"""
LOADED = ".shell:has(h1):not(:has([aria-busy=true], .failure))"
FIRST_RESULT = "[aria-label=Messages] tbody tr"


@contextmanager
def signed_in(server: Broker) -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )
        page = browser.new_page()
        page.add_init_script(STOPWATCH)
        page.goto(f"http://127.0.0.1:{server.port}/console/")
        page.get_by_label("User").fill("admin")
        page.get_by_label("Password").fill(server.password)
        page.keyboard.press("Enter")
        page.wait_for_selector(LOADED)
        yield page


def measure(page: Page, fragment: str, awaited: str) -> tuple[float, float]:
    """Milliseconds when coming from another page, and when loading the console anew there."""
    page.evaluate("() => { location.hash = '#/nowhere'; return usable('main [href=\"#/\"]') }")
    clicked = page.evaluate(
        """async ([fragment, awaited]) => {
          sessionStorage.awaited = awaited;
          const [began, ended] = [performance.now(), usable(awaited)];
          location.hash = `#/${fragment}`;
          return (await ended) - began;
        }""",
        [fragment, awaited],
    )
    page.reload(wait_until="commit")
    return clicked, page.evaluate("opened")


def report(title: str, server: Broker, pages: dict[str, str]) -> None:
    [message] = server.call("GET", f"/v1/messages?correlationId={WANTED}")["messages"]
    cases = {name: (fragment, LOADED) for name, fragment in pages.items()} | {
        "A message": (f"messages/{message['id']}", LOADED),
        "Search, until a correlation id is found": (f"search?q={WANTED}", FIRST_RESULT),
        "Search, until every header and body is read": (f"search?q={WANTED}", LOADED),
    }
    rows = []
    with signed_in(server) as page:
        for name, case in cases.items():
            clicked, opened = zip(*(measure(page, *case) for _ in range(ROUNDS)), strict=True)
            rows.append([name, spread(clicked), spread(opened)])
    print_table(title, ["Page", "After a click, ms", "Loaded anew, ms"], rows)


def park_all(server: Broker, queue: str) -> None:
    path = f"/v1/queues/{queue}"
    while messages := server.call("POST", f"{path}/receive", {"max": 1000})["messages"]:
        verdict = {"receipts": [message["receipt"] for message in messages], "permanent": True}
        error = f"order {messages[0]['id']} has no customer"
        server.call("POST", f"{path}/nack", {**verdict, "error": error})


def console() -> None:
    with broker("deep", *(f"queue.{n}" for n in range(1, QUEUES))) as server:
        server.fill("deep", DEPTH, lambda n: {"correlationId": f"order-{n}"})
        sections = "alerts queues topics subscriptions stores listeners clients users audit"
        tabs = ("messages", "errors", "activity", "policy")
        report(
            f"The console, with {QUEUES:,} queues and {DEPTH:,} messages of 1 KiB in one",
            server,
            {"Overview": ""}
            | {section.capitalize(): section for section in sections.split()}
            | {f"The deep queue's {tab}": f"queues/deep?tab={tab}" for tab in tabs},
        )
        park_all(server, "deep")
        report(
            "The console, once all of those are dead letters",
            server,
            {"Overview": "", "Dead letters": "dead-letters", "Their queue": "queues/deep.DLQ"},
        )
