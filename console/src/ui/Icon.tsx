const PATHS = {
  overview: "M3 12h4l3-8 4 16 3-8h4",
  queue: "M4 6h16M4 12h16M4 18h10",
  dead: "M4 5h16v14H4zM9.5 9.5l5 5m0-5l-5 5",
  topic: "M3 12h7m0 0l5-7h6m-11 7h11m-11 0l5 7h6",
  subscription: "M12 3v11m-4-4l4 4 4-4M4 15v5h16v-5",
  store: "M3 4h18v5H3zM5 9v11h14V9M10 13h4",
  listener: "M4 12h11m-4-5l5 5-5 5M20 4v16",
  client: "M9 3v5m6-5v5M6 8h12v4a6 6 0 0 1-12 0zM12 18v3",
  alert: "M12 4l9 16H3zM12 10v4m0 3v.1",
  audit: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 7v5l3 3",
  user: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8M4 21c1-8 15-8 16 0",
  cluster: "M9 3h6v6H9zM3 15h6v6H3zM15 15h6v6h-6zM12 9v3m-6 3v-3h12v3",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14M16 16l5 5",
  refresh: "M20 12a8 8 0 1 1-2.6-5.9L20 8.5m0-5v5h-5",
  check: "M5 13l5 5 9-11",
  menu: "M4 6h16M4 12h16M4 18h16",
  theme: "M20 14A8.5 8.5 0 1 1 10 4a7 7 0 0 0 10 10",
  leave: "M10 4H5v16h5m0-8h11m-4-4l4 4-4 4",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
