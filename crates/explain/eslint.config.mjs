import js from "@eslint/js";

export default [
  js.configs.recommended,
  { files: ["src/*.js"], languageOptions: { sourceType: "script", globals: { document: "readonly" } } },
];
