import "../style.css";
import "./playground.css";
import "./lesson.css";
import "./controls.css";
import "./stage.css";
import "./phone.css";

import { render } from "preact";

import { App } from "./App";
import { speakPreferred } from "./language";

speakPreferred();
render(<App />, document.body.appendChild(document.createElement("div")));
