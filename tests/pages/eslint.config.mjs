import js from "@eslint/js";

export default [
  js.configs.recommended,
  { files: ["**/*.js"], languageOptions: { sourceType: "script", globals: { document: "readonly" } } },
];
