import './tokens.css';
import './base.css';
import './controls.css';
import './content.css';
import './table.css';
import './overlays.css';

export * from './badge';
export * from './button';
export * from './code';
export * from './dialog';
export * from './feedback';
export * from './fields';
export * from './icon';
export * from './layout';
export * from './table';
export * from './tabs';
export * from './text';
export * from './toast';
