import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/vendor/", ".*/", "build/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: { ...globals.browser, L: "readonly", uPlot: "readonly" } },
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "max-len": ["error", 140],
      "no-restricted-properties": ["error", { property: "innerHTML", message: "Users' text must stay text." }],
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
    },
  },
];
