// listing-main.mjs FILE lists the tools in that JSON file and no others. Each answers with its own name.
import { readFileSync } from 'node:fs';
import { serve, text } from '../../../fixtures/company/serve.mjs';

const keepDigits = (_, value, { source }) => (typeof value === 'number' ? JSON.rawJSON(source) : value);

serve('listing', JSON.parse(readFileSync(process.argv[2], 'utf8'), keepDigits), text);
