import "../style.css";
import "./playground.css";

import { render } from "preact";

import { App } from "./App";
import { Engine } from "./engine";

render(<App engine={new Engine()} />, document.body.appendChild(document.createElement("div")));
