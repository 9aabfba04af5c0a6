// Numbers as the library writes them, and as readers type them.

function fixed(value, digits) {
  // Python rounds an exact half to the even digit, where toFixed rounds it up.
  const long = value.toFixed(digits + 25);
  return /[02468]\.?50{24}$/.test(long)
    ? long.slice(0, -25).replace(/\.$/, "")
    : value.toFixed(digits);
}

const stated = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 15 }).format;
const statedCost = (cost) => (cost === "value" ? say("ownValue") : stated(cost));
const statedPercent = (rate) => `${stated(Number((100 * rate).toPrecision(10)))}%`;

function count(value) {
  if (Number.isInteger(value) || value >= 100)
    return Number(fixed(value, 0)).toLocaleString("en-US");
  return String(
    Number(value < 1e-4 ? value.toPrecision(3) : fixed(value, 2 - Math.floor(Math.log10(value)))),
  );
}

function percent(rate, against = 0) {
  if (Number.isNaN(rate)) return "undefined";
  const marks = [0, 1, against].filter((mark) => Math.abs(mark - rate) > 1e-12);
  const isAmbiguous = (digits) =>
    marks.some((mark) => fixed(100 * mark, digits) === fixed(100 * rate, digits));
  let digits = 1;
  while (digits < 10 && isAmbiguous(digits)) digits++;
  return `${fixed(100 * rate, digits)}%`;
}

// Typed text as a plain number, or null. A comma is a decimal mark unless it groups thousands.
function plainNumber(typed) {
  let text = typed.trim().toLowerCase().replaceAll("−", "-").replace("∞", "inf");
  if (/^[+-]?[1-9]\d{0,2}([\s,_'’])\d{3}(\1\d{3})*(\.\d*)?$/.test(text))
    text = text.replace(/[\s,_'’]/g, "");
  text = text.replace(",", ".").replace(/^([+-]?)0+(?=\d)/, "$1");
  return /^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?|inf)$/.test(text) ? text : null;
}

// Whole numbers stay exact, however large.
function parseScore(text) {
  return /^[+-]?\d+$/.test(text) ? BigInt(text) : Number(text.replace("inf", "Infinity"));
}

// In decimal, so that 7% is the same number as 0.07.
function hundredth(text) {
  const [digits, exponent = 0] = text.split("e");
  return Number(`${digits}e${exponent - 2}`);
}
