import { render } from 'preact';
import './ui/base.css';

render(<h1>mcphub</h1>, document.getElementById('app') ?? document.body);
