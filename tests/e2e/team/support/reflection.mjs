// Asks a gRPC server what it serves. Only the fields that lead to the names of methods are described.
import assert from 'node:assert/strict';
import { decode, encode } from '../../packages/support/admin.mjs';

export const REFLECTION = 'grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo';

const text = (name, number) => ({ name, number, type: 'string' });
const one = (name, number, ...fields) => ({ name, number, type: 'message', fields });
const many = (...parts) => ({ ...one(...parts), repeated: true });

const REQUEST = [text('symbol', 4), text('listServices', 7)];
const SERVICE = many('services', 6, text('name', 1), many('methods', 2, text('name', 1)));
const RESPONSE = [
  one('found', 4, many('files', 1, text('package', 2), SERVICE)),
  one('listed', 6, many('services', 1, text('name', 1))),
];

/** Every method, as `PACKAGE.SERVICE/METHOD`. */
export async function reflectMethods(admin, token) {
  const ask = async (request) => {
    const { messages, error } = await admin.send(REFLECTION, encode(REQUEST, request), token);
    assert.equal(error, undefined);
    return decode(RESPONSE, messages[0]);
  };
  const methods = [];
  for (const { name: symbol } of (await ask({ listServices: '*' })).listed.services) {
    const [file] = (await ask({ symbol })).found.files;
    const service = file.services.find(({ name }) => `${file.package}.${name}` === symbol);
    methods.push(...service.methods.map(({ name }) => `${symbol}/${name}`));
  }
  return methods;
}
