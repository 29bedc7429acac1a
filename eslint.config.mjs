import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  globalIgnores(["**/dist/", ".tools/", "test/artifacts/"]),
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error" } },
  {
    files: ["extension/**/*.ts"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
  },
  { files: ["test/**/*.ts"], extends: [typescript.configs.recommended] },
  { files: ["**/*.{js,mjs,cjs}"], languageOptions: { globals: globals.node } },
  // These pass functions to a browser page.
  { files: ["test/{view,e2e,apps}/**"], languageOptions: { globals: globals.browser } },
);
