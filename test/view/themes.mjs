// The theme colours that the pages use, close to those of VS Code's default themes.

export const themeNames = ["dark", "light", "high-contrast"];

const colours = {
  "editor-background": ["#1f1f1f", "#fff", "#000"],
  "sideBar-background": ["#181818", "#f8f8f8", "#000"],
  "foreground icon-foreground checkbox-foreground dropdown-foreground settings-textInputForeground": ["#ccc", "#3b3b3b", "#fff"],
  "editor-foreground button-secondaryForeground inputOption-activeForeground": ["#ccc", "#3b3b3b", "#fff"],
  "descriptionForeground input-placeholderForeground": ["#9d9d9d", "#616161", "#ffffffb3"],
  errorForeground: ["#f85149", "#f85149", "#f48771"],
  focusBorder: ["#0078d4", "#005fb8", "#f38518"],
  "contrastBorder button-border": [null, null, "#6fc3df"],
  "contrastActiveBorder toolbar-hoverOutline": [null, null, "#f38518"],
  "widget-border sideBarSectionHeader-border editorSuggestWidget-border": ["#313131", "#e5e5e5", "#6fc3df"],
  "checkbox-border dropdown-border settings-textInputBorder": ["#3c3c3c", "#cecece", "#6fc3df"],
  "checkbox-background dropdown-background settings-textInputBackground editorSuggestWidget-background": ["#313131", "#fff", "#000"],
  "button-background button-hoverBackground progressBar-background": ["#0078d4", "#005fb8", "#000"],
  "button-foreground editorSuggestWidget-selectedForeground": ["#fff", "#fff", "#fff"],
  "button-secondaryBackground button-secondaryHoverBackground": ["#313131", "#e5e5e5", "#000"],
  "list-hoverBackground toolbar-hoverBackground textCodeBlock-background": ["#2b2b2b", "#f0f0f0", "#000"],
  "editorSuggestWidget-selectedBackground": ["#04395e", "#0060c0", null],
  "textLink-foreground editorInfo-foreground": ["#4daafc", "#005fb8", "#21a6ff"],
  "editorWarning-foreground inputValidation-warningBorder": ["#cca700", "#bf8803", "#ffd370"],
  "inputValidation-errorBackground": ["#5a1d1d", "#f2dede", "#000"],
  "charts-green": ["#89d185", "#388a34", "#89d185"],
  "inputOption-activeBackground": ["#2489db82", "#bed6ed", "transparent"],
  "inputOption-activeBorder": ["#2488db", "#005fb8", "#6fc3df"],
  "diffEditor-insertedTextBackground": ["#9ccc2c33", "#9ccc2c40", null],
  "diffEditor-removedTextBackground": ["#ff000033", "#ff000033", null],
  "diffEditor-insertedTextBorder": [null, null, "#33ff2e"],
  "diffEditor-removedTextBorder": [null, null, "#ff008f"],
};

/** A script that themes a page as VS Code does, with variables on its root and a class on its body. */
export function themeScript(theme, background) {
  const index = themeNames.indexOf(theme);
  const variables = Object.entries(colours).flatMap(([names, values]) => (values[index] ? names.split(" ").map((name) => `${name}: ${values[index]}`) : []));
  variables.push("font-family: system-ui, sans-serif", "font-size: 13px", "editor-font-family: monospace");
  const style = `${variables.map((variable) => `--vscode-${variable};`).join("")} background: var(--vscode-${background})`;
  return `document.documentElement.style.cssText = "${style}"; document.body.className = "vscode-${theme}";`;
}
