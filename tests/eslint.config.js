// Run from the top of the repository, which the patterns below are relative to.
import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";

export default defineConfig(globalIgnores(["bin/", ".data/", ".tools/"]), {
  files: ["**/*.{js,cjs,mjs,jsx}"],
  extends: [js.configs.recommended],
  languageOptions: {
    globals: globals.browser,
    parserOptions: { ecmaFeatures: { jsx: true } },
  },
  linterOptions: { reportUnusedDisableDirectives: "error" },
  rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
}, {
  files: ["**/*.{cjs,mjs}"],
  languageOptions: { globals: globals.node },
});
