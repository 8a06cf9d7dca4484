/** What surrounds every page: the menu, the search box and the account. */
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { get, pickedTenant } from "./api/client";
import { can, canBrowse, signOut } from "./api/session";
import type { User } from "./api/types";
import { useCell } from "./lib/cell";
import { compact } from "./lib/format";
import { useResource } from "./lib/resource";
import { go, href, queryString, useRoute } from "./lib/router";
import { switchTheme, theme } from "./lib/theme";
import { useAlerts } from "./pages/Alerts";
import { pageAt, SECTIONS } from "./routes";
import { Overlays } from "./ui/dialog";
import { submitted } from "./ui/fields";
import { Icon } from "./ui/Icon";
import { Badge } from "./ui/parts";

function SearchBox() {
  const { path, query } = useRoute();
  const input = useRef<HTMLInputElement>(null);
  const searched = path[0] === "search" ? query.q : undefined;
  useLayoutEffect(() => {
    if (input.current && searched) input.current.value = searched;
  }, [searched]);
  useEffect(() => {
    const jump = (event: KeyboardEvent) => {
      const isTyping = (event.target as Element).closest("input, textarea, select, dialog");
      if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      input.current?.focus();
      input.current?.select();
    };
    addEventListener("keydown", jump);
    return () => removeEventListener("keydown", jump);
  }, []);
  return (
    <form role="search" onSubmit={submitted((form) => go(href(["search"], { q: form.text("q") })))}>
      <Icon name="search" />
      <input
        ref={input}
        name="q"
        type="search"
        aria-label="Search"
        placeholder="Find an order number, a message id or a queue"
        autocomplete="off"
        autocapitalize="off"
      />
      <kbd aria-hidden="true">/</kbd>
    </form>
  );
}

function TenantPicker({ current }: { current: string }) {
  const { data } = useResource([], (signal) =>
    get<{ tenants: { name: string }[] }>("/tenants", {}, signal),
  );
  const names = new Set([...(data?.tenants ?? []).map(({ name }) => name), current]);
  return (
    <select
      aria-label="Tenant"
      value={current}
      onChange={({ currentTarget }) =>
        location.assign(queryString({ tenant: currentTarget.value }))
      }
    >
      {[...names].map((name) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
}

function AlertCount() {
  const count = useAlerts(10_000).data?.count ?? 0;
  return count > 0 ? <Badge tone="bad">{compact(count)}</Badge> : null;
}

function Menu({ user, open, close }: { user: User; open: boolean; close: () => void }) {
  const [current = ""] = useRoute().path;
  const tenant = pickedTenant ?? user.tenant;
  return (
    <nav class={open ? "menu open" : "menu"} aria-label="Main">
      <div class="tenant">
        <small>Tenant</small>
        {can("owner") ? <TenantPicker current={tenant} /> : <strong>{tenant}</strong>}
      </div>
      {SECTIONS.map(
        ({ at, menu, allowed, exists }) =>
          menu &&
          exists?.() !== false &&
          allowed() && (
            <a
              key={at}
              onClick={close}
              href={href([at])}
              aria-current={at === current ? "page" : undefined}
            >
              <Icon name={menu[1]} />
              {menu[0]}
              {at === "alerts" && <AlertCount />}
            </a>
          ),
      )}
      <div class="account">
        <small>
          Signed in as <strong>{user.name}</strong>
        </small>
        <button onClick={switchTheme}>
          <Icon name="theme" />
          {useCell(theme) === "dark" ? "Light theme" : "Dark theme"}
        </button>
        <button onClick={() => void signOut()}>
          <Icon name="leave" />
          Sign out
        </button>
      </div>
    </nav>
  );
}

export function Shell({ user }: { user: User }) {
  const { path } = useRoute();
  const page = href(path);
  const main = useRef<HTMLElement>(null);
  const [menuOpen, setMenuOpen] = useState(false);
  const focusMain = () => main.current?.focus({ preventScroll: true });
  useLayoutEffect(() => {
    setMenuOpen(false);
    scrollTo(0, 0);
    focusMain();
  }, [page]);
  return (
    <div class="shell">
      <header>
        <button class="skip" onClick={focusMain}>
          Skip to the page
        </button>
        <a class="brand" href="#/" aria-label="Holdfast">
          <img src="/console/icon.svg" alt="" />
          <span>Holdfast</span>
        </a>
        {canBrowse() && <SearchBox />}
        <button
          class="opener iconic"
          aria-label="Menu"
          aria-expanded={menuOpen}
          onClick={() => setMenuOpen(!menuOpen)}
        >
          <Icon name="menu" />
        </button>
      </header>
      <Menu user={user} open={menuOpen} close={() => setMenuOpen(false)} />
      <main key={page} ref={main} tabIndex={-1}>
        {pageAt(path)}
      </main>
      <Overlays />
    </div>
  );
}
