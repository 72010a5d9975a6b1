// The service's messages name its options. On the page they name the controls that send those options.

const FORM = "“Map columns and labels”";
const CONTROLS = [
  [/with (the option '?(columns|target|labels)'?|labels=.*:CLASS)/g, `under ${FORM}`],
  [/The option '?(columns|labels)'?/g, `The form ${FORM}`],
  [/go on with allow_atypical=true/, "tick “Go on although the file is unlike the training data”"],
  [/Name (one|it) with (the option )?'positive'/, "Choose it under “Class of interest”"],
  [/([Tt]he option |^)'positive'/g, "“Positive label”"],
  [/say direction=(higher|lower)/, "set “Positive end” to $1"],
  [/^instances\[0\]/, "This case"],
  [/, or use \/evaluate/, ""],
];

export const inPageWords = (text) => CONTROLS.reduce((said, [from, to]) => said.replace(from, to), text);
