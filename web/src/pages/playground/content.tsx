import { useState } from 'preact/hooks';
import { bytesOf, download, formatBytes, isJson, plural } from '../../lib';
import { Button, CodeBlock, JsonView, KeyValues, Notice, toast, Untrusted } from '../../ui';
import { elementsOf, membersOf, textAt } from './json-parts';

// Only types that can hold no script, also when opened in a tab of their own: so no SVG.
const safeImage = /^image\/(png|jpeg|gif|webp|avif)$/;
const safeAudio = /^audio\/(wav|x-wav|wave|mpeg|mp3|mp4|aac|ogg|webm|flac)$/;
const blocksAtOnce = 20;

function Text({ text }: { text: string }) {
  const View = /^\s*[{[]/.test(text) && isJson(text) ? JsonView : CodeBlock;
  return text ? <View text={text} /> : <p class="muted">An empty text.</p>;
}

function save(base64: string, extension: string): void {
  try {
    download(`result.${extension}`, [bytesOf(atob(base64))]);
  } catch {
    toast('The server did not send valid base64.', 'danger');
  }
}

function Binary({ type, base64 }: { type: string; base64: string }) {
  const [broken, setBroken] = useState(false);
  const essence = type.toLowerCase().replace(/\s*;.*/s, '');
  const media = { src: `data:${essence};base64,${base64}`, onError: () => setBroken(true) };
  const [image, audio] = [safeImage.test(essence), safeAudio.test(essence)];
  // A server must not choose what program opens the file.
  const extension = image || audio ? essence.replace(/^\w+\/(x-)?/, '').replace('mpeg', 'mp3') : 'bin';
  return (
    <figure class="stack tight playground-media">
      {image && !broken && <img {...media} alt="The image that the tool returned" />}
      {audio && !broken && <audio {...media} controls aria-label="The audio that the tool returned" />}
      <figcaption class="muted small">
        <Untrusted text={type || 'No type'} /> · {formatBytes(Math.floor(base64.length * 0.75))} ·{' '}
        {broken ? 'could not be decoded · ' : !image && !audio && 'this type is not shown · '}
        <button type="button" class="link-button" onClick={() => save(base64, extension)}>
          Save
        </button>
      </figcaption>
    </figure>
  );
}

function Block({ json }: { json: string }) {
  const block = membersOf(json);
  switch (textAt(block, 'type')) {
    case 'text':
      return <Text text={textAt(block, 'text')} />;
    case 'image':
    case 'audio':
      return <Binary type={textAt(block, 'mimeType')} base64={textAt(block, 'data')} />;
    case 'resource_link':
      return (
        <div class="stack tight">
          <h3>Resource link</h3>
          <KeyValues
            items={[
              ['Name', textAt(block, 'name')],
              ['URI', <Untrusted text={textAt(block, 'uri')} mono />],
              ['Type', textAt(block, 'mimeType')],
              ['Description', textAt(block, 'description')],
            ]}
          />
        </div>
      );
    case 'resource': {
      const resource = membersOf(block?.get('resource'));
      return (
        <div class="stack tight">
          <h3>Embedded resource</h3>
          <Untrusted text={textAt(resource, 'uri')} mono />
          {resource?.has('blob') ? (
            <Binary type={textAt(resource, 'mimeType')} base64={textAt(resource, 'blob')} />
          ) : (
            <Text text={textAt(resource, 'text')} />
          )}
        </div>
      );
    }
    default:
      return <JsonView text={json} />;
  }
}

/** A tool's result, given as JSON. */
export function Content({ result }: { result: string }) {
  const [shown, setShown] = useState(blocksAtOnce);
  const members = membersOf(result);
  if (!members) return <JsonView text={result} />;
  const blocks = elementsOf(members.get('content')) ?? [];
  const structured = members.get('structuredContent');
  return (
    <>
      {blocks.slice(0, shown).map((json, index) => (
        <Block key={index} json={json} />
      ))}
      {blocks.length > shown && (
        <div class="row">
          <Button small onClick={() => setShown(shown + blocksAtOnce)}>
            Show more
          </Button>
          <span class="muted small">{plural(blocks.length - shown, 'part')} not shown</span>
        </div>
      )}
      {structured && (
        <div class="stack tight">
          <h3>Structured content</h3>
          <JsonView text={structured} label="Structured content" />
        </div>
      )}
      {!blocks.length && !structured && <p class="muted">The result has no content.</p>}
    </>
  );
}

/** The error in a JSON-RPC response. */
export function RpcError({ response }: { response: string | undefined }) {
  const error = membersOf(membersOf(response)?.get('error'));
  const data = error?.get('data');
  return (
    <>
      <Notice tone="danger" title={`The call failed with the error ${error?.get('code') ?? ''}`}>
        <Untrusted text={textAt(error, 'message')} multiline />
      </Notice>
      {data && <JsonView text={data} label="The error's data" />}
    </>
  );
}
