// What a JSON Schema asks of a form. Nested schemas are read only when needed, so a recursive one costs nothing.
import { decodeSegment } from '../../lib';
import { elementsOf, membersOf, stringIn, textAt } from './json-parts';

export interface Property {
  name: string;
  required: boolean;
  shape: () => Shape;
}

export interface Choice {
  json: string;
  label: string;
}

type Control =
  | { kind: 'string'; format: string }
  | { kind: 'number' | 'json' }
  | { kind: 'choice'; choices: Choice[] }
  | { kind: 'array'; item: () => Shape }
  | { kind: 'object'; properties: Property[] };

export type Shape = Control & {
  title: string;
  description: string;
  /** The type and its limits, in words. */
  hint: string;
  /** JSON. */
  default?: string;
  nullable: boolean;
};

type Keywords = Map<string, string>;

export const anyShape: Shape = { kind: 'json', title: '', description: '', hint: 'JSON', nullable: false };

const mostHops = 16;
const mostChoices = 500;
const limits = {
  minimum: 'at least #',
  exclusiveMinimum: 'above #',
  maximum: 'at most #',
  exclusiveMaximum: 'below #',
  multipleOf: 'a multiple of #',
  minLength: 'length at least #',
  maxLength: 'length at most #',
  minItems: 'at least #',
  maxItems: 'at most #',
  pattern: 'matching #',
};

const typesOf = (keywords: Keywords | undefined) =>
  (elementsOf(keywords?.get('type')) ?? [keywords?.get('type')]).flatMap((type) => stringIn(type) ?? []);

const choiceOf = (json: string, title = ''): Choice => ({ json, label: title || stringIn(json) || json });

function hintOf(type: string, keywords: Keywords): string {
  const bounds = Object.entries(limits).flatMap(([keyword, words]) => {
    const json = keywords.get(keyword);
    return json ? words.replace('#', () => stringIn(json) ?? json) : [];
  });
  return [textAt(keywords, 'format') || type, ...bounds].join(', ');
}

/** Undefined unless the schema lists all its values. */
function choicesOf(keywords: Keywords): Choice[] | undefined {
  const only = keywords.get('const');
  if (only) return [choiceOf(only)];
  const listed = elementsOf(keywords.get('enum'));
  if (listed) return listed.map((json) => choiceOf(json));
  const branches = elementsOf(keywords.get('anyOf') ?? keywords.get('oneOf'))?.map(membersOf);
  if (!branches?.every((branch) => branch?.has('const'))) return undefined;
  return branches.map((branch) => choiceOf(branch?.get('const') ?? '', textAt(branch, 'title')));
}

function once<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => (made ??= make());
}

class Reader {
  private readonly objects = new Map<string, Keywords | undefined>();

  constructor(private readonly root: string) {}

  shapeOf(schema: string | undefined): Shape {
    const { keywords, nullable } = this.unwrap(schema);
    const types = typesOf(keywords);
    const real = types.filter((type) => type !== 'null');
    const type = real.join(' or ') || (keywords.has('properties') ? 'object' : '');
    const control = this.controlOf(type, keywords);
    return {
      ...control,
      title: textAt(keywords, 'title'),
      description: textAt(keywords, 'description'),
      hint:
        control.kind === 'choice'
          ? ''
          : hintOf(control.kind === 'json' ? `${type || 'any value'} as JSON` : type, keywords),
      default: keywords.get('default'),
      nullable: nullable || real.length < types.length,
    };
  }

  private controlOf(type: string, keywords: Keywords): Control {
    const choices = choicesOf(keywords) ?? (type === 'boolean' ? [choiceOf('true'), choiceOf('false')] : undefined);
    if (choices && choices.length <= mostChoices) return { kind: 'choice', choices };
    if (type === 'string') return { kind: 'string', format: textAt(keywords, 'format') };
    if (type === 'number' || type === 'integer') return { kind: 'number' };
    const items = keywords.get('items');
    if (type === 'array' && items?.startsWith('{') && !keywords.has('prefixItems'))
      return { kind: 'array', item: once(() => this.shapeOf(items)) };
    const members = type === 'object' ? membersOf(keywords.get('properties')) : undefined;
    if (!members?.size) return { kind: 'json' };
    const required = new Set(elementsOf(keywords.get('required'))?.map(stringIn));
    const properties = Array.from(members, ([name, schema]) => ({
      name,
      required: required.has(name),
      shape: once(() => this.shapeOf(schema)),
    }));
    return { kind: 'object', properties };
  }

  /** Looks through a local `$ref`, and through a list of schemas that has only one apart from null. */
  private unwrap(schema: string | undefined): { keywords: Keywords; nullable: boolean } {
    let keywords: Keywords = new Map(this.members(schema));
    let nullable = false;
    for (let hops = 0; hops < mostHops; hops++) {
      const keyword = ['$ref', 'anyOf', 'oneOf', 'allOf'].find((name) => keywords.has(name));
      if (!keyword) break;
      const branches = elementsOf(keywords.get(keyword)) ?? [this.lookUp(textAt(keywords, keyword))];
      const real = branches.filter((branch) => typesOf(this.members(branch)).join() !== 'null');
      if (real.length !== 1) break;
      nullable ||= real.length < branches.length;
      keywords.delete(keyword);
      keywords = new Map([...(this.members(real[0]) ?? []), ...keywords]);
    }
    return { keywords, nullable };
  }

  private lookUp(reference: string): string | undefined {
    const [start, ...steps] = reference.split('/');
    if (start !== '#') return undefined;
    return steps.reduce<string | undefined>((json, step) => {
      const key = decodeSegment(step).replaceAll('~1', '/').replaceAll('~0', '~');
      return this.members(json)?.get(key) ?? elementsOf(json)?.[Number(key)];
    }, this.root);
  }

  private members(json: string | undefined): Keywords | undefined {
    if (json === undefined) return undefined;
    if (!this.objects.has(json)) this.objects.set(json, membersOf(json));
    return this.objects.get(json);
  }
}

/** The arguments that a tool's definition names. */
export function argumentsOf(definition: string): Property[] {
  const schema = membersOf(definition)?.get('inputSchema') ?? '{}';
  const shape = new Reader(schema).shapeOf(schema);
  return shape.kind === 'object' ? shape.properties : [];
}
