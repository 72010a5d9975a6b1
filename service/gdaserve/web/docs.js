// The page at /docs: Swagger UI, with the key and the address that this page really has.

import { request } from "./api.js";
import { byId } from "./dom.js";
import { currentKey } from "./key.js";
import { Latest } from "./latest.js";

const dark = matchMedia("(prefers-color-scheme: dark)");
const followScheme = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.addEventListener("change", followScheme);
followScheme();

// Swagger UI pastes a parameter's values, here the names of models and classes, into Markdown.
const VALUES = /^<i>(Available values|Default value|Example)<\/i> : (.*)$/s;
const valuesAsText = {
  wrapComponents: {
    Markdown:
      (Markdown, { React }) =>
      (props) => {
        const [, label, values] = VALUES.exec(props.source) ?? [];
        if (!label) return React.createElement(Markdown, props);
        const line = React.createElement("p", null, `${label}: ${values}`);
        return React.createElement("div", { className: `${props.className} renderedMarkdown` }, line);
      },
  },
};

new Latest(byId("page-problem")).run(async (signal) => {
  const schema = await request("openapi.json", { signal });
  // Behind a proxy the service may not know its prefix, but the browser does.
  const servers = [{ url: new URL(".", location.href).href.replace(/\/$/, "") }];
  const ui = SwaggerUIBundle({
    domNode: byId("swagger"),
    spec: { ...schema, servers },
    plugins: [valuesAsText],
    validatorUrl: null,
    deepLinking: true,
    defaultModelsExpandDepth: 0,
    onComplete: () => currentKey() && ui.preauthorizeApiKey("header", currentKey()),
  });
});
