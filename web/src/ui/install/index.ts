// What installing a server, updating it and changing its grants have in common.
import './install.css';

export * from './grants';
export * from './inputs';
export * from './plan';
export * from './run';
