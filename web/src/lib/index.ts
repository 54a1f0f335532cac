export * from './format';
export * from './hooks';
export * from './json';
export * from './router';
export * from './search';
export * from './transfer';
