import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Tone } from '../../ui';

export interface Series {
  label: string;
  tone: Tone;
  /** One for each step. Undefined where nothing was measured. */
  values: (number | undefined)[];
}

interface PlotProps {
  label: string;
  /** Bars are stacked. */
  kind: 'bars' | 'lines';
  series: Series[];
  /** When each step begins, as it is read out. */
  times: string[];
  /** Spread evenly from the left edge to the right. */
  ticks: string[];
  format: (value: number) => string;
  /** What stands over a plot with nothing to draw. */
  empty: string;
}

const height = 128;
const margin = { top: 8, right: 2, bottom: 20, left: 48 };
const floor = height - margin.bottom;

/** The least round number that is at least `value` and whose half is whole. */
function roundUp(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return [2, 4, 6, 8, 10].map((factor) => factor * unit).find((top) => top >= value) ?? value;
}

/** A gap breaks the line, and a value between two gaps is a dot. */
function linePath(values: Series['values'], x: (step: number) => number, y: (value: number) => number): string {
  const piece = (value: number | undefined, step: number) => {
    if (value === undefined) return '';
    if (values[step - 1] !== undefined) return `L${x(step)} ${y(value)}`;
    return values[step + 1] === undefined ? `M${x(step) - 1} ${y(value)}a1 1 0 1 0 0-.01` : `M${x(step)} ${y(value)}`;
  };
  return values.map(piece).join('');
}

function useWidth() {
  const ref = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(320);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(Math.max(entry?.contentRect.width ?? 0, 120)));
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return [ref, width] as const;
}

/** To the keyboard and to a screen reader it is a slider over the steps. */
export function Plot({ label, kind, series, times, ticks, format, empty }: PlotProps) {
  const [ref, width] = useWidth();
  const [cursor, setCursor] = useState<number>();
  const last = times.length - 1;
  const span = width - margin.left - margin.right;
  const pitch = span / times.length;

  const stacked = (step: number, count: number) =>
    series.slice(0, count).reduce((sum, { values }) => sum + (values[step] ?? 0), 0);
  const heights = kind === 'bars' ? times.map((_, step) => stacked(step, series.length)) : [];
  const peak = Math.max(0, ...heights, ...series.flatMap(({ values }) => values.map((value) => value ?? 0)));
  const top = roundUp(peak);
  const x = (step: number) => margin.left + (step + 0.5) * pitch;
  const y = (value: number) => floor - (value / top) * (floor - margin.top);

  const barsPath = ({ values }: Series, index: number) =>
    values
      .map((value, step) => {
        if (!value) return '';
        const base = y(stacked(step, index));
        return `M${x(step)} ${base}V${Math.min(y(stacked(step, index + 1)), base - 1.5)}`;
      })
      .join('');

  const at = cursor ?? last;
  const readings = series.map((each) => {
    const value = each.values[at];
    return { ...each, text: value === undefined ? 'none' : format(value) };
  });
  const moveTo = (step: number) => setCursor(Math.max(0, Math.min(last, step)));
  const onPointer = ({ clientX }: PointerEvent) =>
    moveTo(Math.floor((clientX - (ref.current?.getBoundingClientRect().left ?? 0) - margin.left) / pitch));
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === 'Escape') setCursor(undefined);
    const to = { ArrowLeft: at - 1, ArrowDown: at - 1, ArrowRight: at + 1, ArrowUp: at + 1, Home: 0, End: last }[
      event.key
    ];
    if (to === undefined || event.altKey) return;
    event.preventDefault();
    moveTo(to);
  };

  return (
    <div
      ref={ref}
      class="overview-plot"
      role="slider"
      tabIndex={0}
      aria-label={label}
      aria-valuemin={0}
      aria-valuemax={last}
      aria-valuenow={at}
      aria-valuetext={`${times[at] ?? ''}: ${readings.map((each) => `${each.label} ${each.text}`).join(', ')}`}
      onPointerMove={onPointer}
      onPointerDown={onPointer}
      onPointerLeave={({ pointerType }) => {
        if (pointerType === 'mouse') setCursor(undefined);
      }}
      onFocus={() => setCursor(at)}
      onBlur={() => setCursor(undefined)}
      onKeyDown={onKeyDown}
    >
      <svg height={height} aria-hidden="true">
        {[0, top / 2, top].map((value) => (
          <g key={value}>
            <path class="overview-grid" d={`M${margin.left} ${Math.round(y(value)) + 0.5}h${span}`} />
            <text x={margin.left - 7} y={y(value) + 4} text-anchor="end">
              {value === 0 ? '0' : peak > 0 && format(value)}
            </text>
          </g>
        ))}
        {ticks.map((tick, index) => (
          <text
            key={tick}
            x={margin.left + (span * index) / (ticks.length - 1)}
            y={height - 3}
            text-anchor={index === 0 ? 'start' : index === ticks.length - 1 ? 'end' : 'middle'}
          >
            {tick}
          </text>
        ))}
        {cursor !== undefined && (
          <path class="overview-cursor" d={`M${x(at)} ${margin.top}V${floor}`} stroke-width={pitch + 2} />
        )}
        {series.map((each, index) => (
          <path
            key={each.label}
            class={`overview-${kind} tone-${each.tone}`}
            d={kind === 'bars' ? barsPath(each, index) : linePath(each.values, x, y)}
            stroke-width={kind === 'bars' ? pitch * 0.72 : 2}
          />
        ))}
        {peak === 0 && (
          <text x={margin.left + span / 2} y={y(top * 0.75) + 4} text-anchor="middle">
            {empty}
          </text>
        )}
      </svg>
      {cursor !== undefined && (
        <div class="overview-readout" style={x(at) > width / 2 ? { right: width - x(at) + 10 } : { left: x(at) + 10 }}>
          <div class="muted">{times[at]}</div>
          {readings.map((each) => (
            <div key={each.label} class={`overview-reading tone-${each.tone}`}>
              <span class="dot" />
              <span class="grow">{each.label}</span>
              <strong>{each.text}</strong>
            </div>
          ))}
        </div>
      )}
    </div>
  );
}

/** Each is scaled to its own peak, so it shows a shape and no amount. */
export function Sparkline({ values }: { values: number[] }) {
  const peak = Math.max(1, ...values);
  const bars = values.map((value, step) => (value ? `M${step * 6 + 2} 18v${-2 - (value / peak) * 16}` : ''));
  return (
    <svg class="overview-sparkline tone-info" width={values.length * 6} height={18} aria-hidden="true">
      <path class="overview-grid" d={`M0 17.5h${values.length * 6 - 2}`} />
      <path class="overview-bars" d={bars.join('')} stroke-width={4} />
    </svg>
  );
}
