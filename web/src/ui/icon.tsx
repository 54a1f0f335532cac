const circle = 'M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5';

const paths = {
  overview: 'M1.5 8.5h3l2-5.5 3 10 2-4.5h3',
  catalog: 'M2.5 2.5h4v4h-4zM9.5 2.5h4v4h-4zM2.5 9.5h4v4h-4zM11.5 9.25v4.5M9.25 11.5h4.5',
  server: 'M2 2.5h12v4.5H2zM2 9h12v4.5H2zM4.5 4.75h.1M4.5 11.25h.1',
  play: 'M4.5 2.75v10.5L13 8z',
  stop: 'M3.75 3.75h8.5v8.5h-8.5z',
  pause: 'M5.5 3v10M10.5 3v10',
  inbox: 'M2 9l1.75-6h8.5L14 9v4H2zM2 9h3.5l.75 1.5h3.5L10.5 9H14',
  shield: 'M8 1.75l5.25 2v4c0 3-2 5.25-5.25 6.5C4.75 13 2.75 10.75 2.75 7.75v-4z',
  list: 'M5.5 4H14M5.5 8H14M5.5 12H14M2.25 4h.1M2.25 8h.1M2.25 12h.1',
  user: 'M8 2.25a2.75 2.75 0 1 0 0 5.5 2.75 2.75 0 0 0 0-5.5M2.75 14c.5-4.75 10-4.75 10.5 0',
  plug: 'M6 1.75V5M10 1.75V5M3.75 5h8.5v2a4.25 4.25 0 0 1-8.5 0zM8 11.25v3',
  key: 'M5 8a3 3 0 1 0 0 6 3 3 0 0 0 0-6M7.25 8.75l6-6M11.5 4.5l2 2',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.5 10.5l3.25 3.25',
  check: 'M3 8.5l3.25 3.25L13 4.5',
  close: 'M4 4l8 8M12 4l-8 8',
  plus: 'M8 3v10M3 8h10',
  copy: 'M5.5 5.5h8v8h-8zM10.5 3V2.5h-8v8H3',
  download: 'M8 2v8M4.75 7L8 10.25 11.25 7M2.5 13.5h11',
  external: 'M9.5 2.5h4v4M13.5 2.5l-6 6M11.5 10v3.5h-9v-9H6',
  refresh: 'M13.25 9.5A5.4 5.4 0 1 1 12.75 5.25M13.25 2v3.5h-3.5',
  trash: 'M2.5 4.25h11M6 4V2.25h4V4M4 4.5l.5 9.25h7l.5-9.25',
  edit: 'M2.5 13.5l.75-3.25 8-8 2.5 2.5-8 8z',
  warning: 'M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1',
  info: `${circle}M8 7.5V11M8 5v.1`,
  error: `${circle}M8 4.75V8.5M8 11v.1`,
  success: `${circle}M5.25 8.25l2 2 3.5-4`,
  clock: `${circle}M8 4.5V8l2.25 1.5`,
  down: 'M4 6l4 4 4-4',
  left: 'M10 4L6 8l4 4',
  right: 'M6 4l4 4-4 4',
  menu: 'M2.5 4h11M2.5 8h11M2.5 12h11',
  exit: 'M6.5 2.5h-4v11h4M6.5 8H14M11 5l3 3-3 3',
};

export type IconName = keyof typeof paths;

/** Decoration: the text beside it, or the control's label, carries the meaning. */
export function Icon({ name, size = 16 }: { name: IconName; size?: number }) {
  return (
    <svg class="icon" width={size} height={size} viewBox="0 0 16 16" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
