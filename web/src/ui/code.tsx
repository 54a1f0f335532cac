import type { ComponentChildren } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { copyText, isJson, jsonPieces, plural, prettyJson } from '../lib';
import { Button } from './button';
import { reveal } from './text';
import { toast } from './toast';

export function CopyButton({ text, label = 'Copy' }: { text: string | (() => string); label?: string }) {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    if (!copied) return;
    const timer = setTimeout(() => setCopied(false), 1500);
    return () => clearTimeout(timer);
  }, [copied]);
  const copy = async () => {
    if (await copyText(typeof text === 'string' ? text : text())) setCopied(true);
    else toast('The browser would not copy. Select the text and copy it by hand.', 'danger');
  };
  return (
    <Button
      small
      variant="ghost"
      icon={copied ? 'check' : 'copy'}
      label={copied ? 'Copied' : label}
      onClick={() => void copy()}
    />
  );
}

interface CodeProps {
  text: string;
  /** Names it for a screen reader. */
  label?: string;
  /** How many characters show before "Show all". */
  limit?: number;
}

const defaultLimit = 20_000;
const mostColouredPieces = 10_000;

interface FrameProps extends CodeProps {
  copy: () => string;
  /** At most `limit` characters of the text, and whether that left any out. */
  draw: (text: string, limit: number) => { content: ComponentChildren; cut: boolean };
}

function Frame({ text, label, limit = defaultLimit, copy, draw }: FrameProps) {
  const [expanded, setExpanded] = useState<string>();
  const whole = expanded === text;
  const { content, cut } = useMemo(() => draw(text, whole ? Infinity : limit), [draw, text, whole, limit]);
  return (
    <div class="code" role="group" aria-label={label}>
      <pre>{content}</pre>
      <CopyButton text={copy} />
      {cut && (
        <div class="code-more">
          <span>This is only the beginning of {plural(text.length, 'character')}.</span>
          <Button small onClick={() => setExpanded(text)}>
            Show all
          </Button>
        </div>
      )}
    </div>
  );
}

const drawText = (text: string, limit: number) => ({ content: reveal(text.slice(0, limit)), cut: text.length > limit });

function drawJson(json: string, limit: number) {
  if (!isJson(json)) return drawText(json, limit);
  const coloured: ComponentChildren[] = [];
  let plain = '';
  let room = limit;
  for (const piece of jsonPieces(json)) {
    const text = piece.text.slice(0, room);
    if (coloured.length >= mostColouredPieces) plain += text;
    else coloured.push(piece.kind === 'layout' ? text : <span class={`json-${piece.kind}`}>{reveal(text)}</span>);
    room -= piece.text.length;
    if (room < 0) break;
  }
  return { content: [coloured, reveal(plain)], cut: room < 0 };
}

export const CodeBlock = (props: CodeProps) => <Frame {...props} copy={() => props.text} draw={drawText} />;

/** JSON text, indented and otherwise exactly as written. What is not JSON is shown as it is. */
export const JsonView = (props: CodeProps) => <Frame {...props} copy={() => prettyJson(props.text)} draw={drawJson} />;
