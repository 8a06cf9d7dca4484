import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { useCell } from "../lib/cell";
import { dateTime } from "../lib/format";
import { theme } from "../lib/theme";
import type { Tone } from "./parts";

const HEIGHT = 150;
const LEAST_SPAN_S = 60;

export interface Line {
  label: string;
  tone: Tone;
  /** One for each time; null for a gap. */
  values: (number | null)[];
}

interface ChartProps {
  title: string;
  /** In seconds. */
  times: number[];
  lines: Line[];
  show: (value: number) => string;
  /** The steps that the scale may take, where powers of ten do not suit. */
  steps?: number[];
}

const spanOf = (first = 0, last = 0): uPlot.Range.MinMax => [
  Math.min(first, last - LEAST_SPAN_S),
  last,
];

function options({ lines, show, steps }: ChartProps, host: HTMLElement): uPlot.Options {
  const style = getComputedStyle(host);
  const colour = (name: string) => style.getPropertyValue(`--${name}`);
  const axis = {
    stroke: colour("muted"),
    font: `11px ${style.fontFamily}`,
    ticks: { show: false },
  };
  return {
    width: host.clientWidth,
    height: HEIGHT,
    padding: [14, 24, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: {
      x: { range: ({ data: [times] }) => spanOf(times[0], times[times.length - 1]) },
      y: { range: (_, __, most) => [0, Math.max(most * 1.15, (steps?.[0] ?? 1) * 2)] },
    },
    axes: [
      {
        ...axis,
        size: 26,
        space: 80,
        grid: { show: false },
        values: (_, ticks) => ticks.map((at) => dateTime(at * 1000).slice(11)),
      },
      {
        ...axis,
        size: 56,
        incrs: steps,
        grid: { stroke: colour("line"), width: 1 },
        values: (_, ticks) => ticks.map(show),
      },
    ],
    series: [
      {},
      ...lines.map(({ tone }) => ({
        stroke: colour(tone),
        fill: `${colour(tone)}14`,
        width: 2,
        points: { show: (plot: uPlot) => plot.data[0].length < 3, fill: colour(tone) },
      })),
    ],
  };
}

/** Its legend gives the latest values, which is also how the chart reads without sight. */
export function Chart(props: ChartProps) {
  const { title, times, lines, show } = props;
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const data: uPlot.AlignedData = [times, ...lines.map((line) => line.values)];

  useEffect(() => {
    const element = host.current;
    if (!element) return;
    const made = (plot.current = new uPlot(options(props, element), data, element));
    const sizes = new ResizeObserver(() =>
      made.setSize({ width: element.clientWidth, height: HEIGHT }),
    );
    sizes.observe(element);
    return () => {
      sizes.disconnect();
      made.destroy();
    };
  }, [useCell(theme)]);
  useEffect(() => plot.current?.setData(data), [times.at(-1)]);

  return (
    <section class="card chart" aria-label={title}>
      <h2>{title}</h2>
      <ul class="legend">
        {lines.map(({ label, tone, values }) => {
          const latest = values.at(-1) ?? null;
          return (
            <li key={label} class={tone}>
              {label} <strong>{latest === null ? "–" : show(latest)}</strong>
            </li>
          );
        })}
      </ul>
      <div ref={host} class="plot" aria-hidden="true" />
    </section>
  );
}
