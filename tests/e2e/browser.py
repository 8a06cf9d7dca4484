"""The console in Chromium: shorthands for what a user does there."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

from harness import PATIENCE_SECONDS, ROOT, Client, Server, wait_until

PHONE = {"width": 375, "height": 740}
DESKTOP = {"width": 1280, "height": 800}

# A notice soon goes, and on a busy machine a test could miss it.
KEEP_NOTICE = """new MutationObserver(() => {
  window.notice = document.querySelector(".notice")?.textContent ?? window.notice;
}).observe(document, { subtree: true, childList: true, characterData: true })"""

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@cache
def _axe_source() -> str:
    return (ROOT / "build/node/node_modules/axe-core/axe.min.js").read_text()


class Console:
    """One tab. It notes each uncaught error, breach of the page's policy and foreign request."""

    def __init__(self, page: Page, server: Server) -> None:
        self.page, self.server = page, server
        self.main, self.dialog = page.get_by_role("main"), page.get_by_role("dialog")
        self.faults: list[str] = []
        page.add_init_script(KEEP_NOTICE)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))
        page.on("console", self._note_message)
        page.on("request", self._note_request)

    def _note_message(self, message: Any) -> None:
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def _note_request(self, request: Any) -> None:
        if not re.match(rf"(blob:)?{re.escape(self.server.url)}/(v1/|console/|$)", request.url):
            self.faults.append(f"asked for {request.url}")

    def sign_in(self, name: str, password: str) -> None:
        self.fill(User=name, Password=password)
        self.press("Sign in")

    def go(self, fragment: str) -> None:
        self.page.goto(f"{self.server.url}/console/#/{fragment}")
        self.settle()

    def settle(self) -> None:
        """Waits until nothing on the page is loading."""
        self.page.evaluate("new Promise(requestAnimationFrame)")
        expect(self.page.locator("body:has(h1):not(:has([aria-busy=true]))")).to_be_attached()

    def search(self, text: str) -> None:
        box = self.page.get_by_role("searchbox", name="Search", exact=True)
        box.fill(text)
        box.press("Enter")
        expect(self.heading).to_contain_text("Search for")
        self.settle()

    @property
    def heading(self) -> Locator:
        return self.page.get_by_role("heading", level=1)

    @property
    def _front(self) -> Locator:
        return self.dialog if self.dialog.count() else self.page.locator("body")

    def card(self, title: str) -> Locator:
        return self.page.get_by_role("region", name=title, exact=True)

    def row(self, text: str) -> Locator:
        return self.main.get_by_role("row").filter(has_text=text)

    def field(self, label: str) -> Locator:
        return self._front.get_by_label(label, exact=True)

    def fill(self, fields: dict[str, str] | None = None, **more: str) -> None:
        for label, text in {**(fields or {}), **more}.items():
            self.field(label).fill(text)

    def press(self, name: str, within: Locator | None = None) -> None:
        (within or self._front).get_by_role("button", name=name, exact=True).click()

    def follow(self, name: str, within: Locator | None = None) -> None:
        (within or self.main).get_by_role("link", name=name, exact=True).click()
        self.settle()

    def confirm(self, button: str, notice: str) -> None:
        """Submits the dialog, and expects it to close with that notice."""
        self.press(button, self.dialog)
        expect(self.dialog).to_have_count(0)
        assert self.notice() == notice
        self.settle()

    def notice(self) -> str:
        """The latest. Waits for the first."""
        return wait_until(lambda: self.page.evaluate("window.notice"))

    def barriers(self) -> list[str]:
        """What axe rates serious or critical."""
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(_axe_source())
        found = self.page.evaluate(
            "axe.run({resultTypes: ['violations'], preload: false}).then(all => all.violations)"
        )
        return [
            f"{violation['id']}: {violation['nodes'][0]['html']}"
            for violation in found
            if violation["impact"] in ("serious", "critical")
        ]

    def overflows(self) -> bool:
        """Whether the page or its dialog has to be scrolled sideways."""
        return self.page.locator("html, dialog").evaluate_all(
            "all => all.some(each => each.scrollWidth > each.clientWidth)"
        )


@contextmanager
def launched() -> Iterator[Browser]:
    program = shutil.which("chromium")
    assert program, "chromium is not on the PATH; scripts/test installs it"
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--no-proxy-server", only_loopback]
        )


@contextmanager
def opened(browser: Browser, user: Client, fragment: str = "", **options: Any) -> Iterator[Console]:
    """Follows a link to the console, and signs in there unless the user has no credentials."""
    with browser.new_context(**{"viewport": DESKTOP, **options}) as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        console = Console(context.new_page(), user.server)
        console.go(fragment)
        if user.auth:
            console.sign_in(*user.auth)
            expect(console.page.get_by_role("banner")).to_be_visible()
            console.settle()
        yield console
        assert console.faults == []
