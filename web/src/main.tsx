import { render } from 'preact';
// First, so that a page's styles come after the kit's.
import './ui';
import { App } from './app/app';

render(<App />, document.getElementById('app') ?? document.body);
