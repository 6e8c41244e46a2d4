import js from "@eslint/js";
import prettier from "eslint-config-prettier";
import globals from "globals";
import ts from "typescript-eslint";

const forbidImports = (files, regex, message) => ({
  files,
  rules: {
    "no-restricted-imports": ["error", { patterns: [{ regex, message }] }],
    "no-restricted-syntax": [
      "error",
      { selector: `ImportExpression[source.value=/${regex.replaceAll("/", "\\u002F")}/]`, message },
    ],
  },
});

export default ts.config(
  { ignores: ["**/dist", "**/node_modules"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ["server/dashboard/public/**", "test/server/dashboard/**"],
    languageOptions: { globals: globals.browser },
  },
  {
    files: ["{core,plugins,server}/**/*.ts"],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "@typescript-eslint/no-unused-vars": ["error", { argsIgnorePattern: "^_" }],
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
    },
  },
  { files: ["examples/**/*.ts"], extends: [ts.configs.strict] },
  forbidImports(
    ["core/**"],
    "(^|/)(plugins|server)/|^fleetmeta",
    "core imports neither plugins nor server.",
  ),
  forbidImports(
    ["core/api/**"],
    "^[^.]|^\\.\\./",
    "The plugin API stays light: it imports only itself.",
  ),
  forbidImports(
    ["plugins/**"],
    "^\\.\\./|^fleetmeta($|/testing)|^tsyringe$",
    "A plugin imports its own folder, libraries and fleetmeta/plugin.",
  ),
  forbidImports(
    ["server/{cli,http,mcp,dashboard}/**"],
    "(^|/)plugins/",
    "Only the composition root names a plugin.",
  ),
  prettier,
);
