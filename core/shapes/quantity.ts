import type { Json } from "../api/fields.js";

const NUMBER = /^[+-]?(\d+(\.\d*)?|\.\d+)$/;
const TIME = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?$/;

/** A value that can be put in order. A time's amount is in milliseconds since the epoch. */
export interface Quantity {
  kind: "number" | "time";
  amount: number;
}

/** A number, or a string that holds a number or a time in ISO 8601. A time without a zone is local. */
export function toQuantity(value: Json): Quantity | undefined {
  if (typeof value === "number") return { kind: "number", amount: value };
  if (typeof value !== "string") return undefined;
  if (NUMBER.test(value)) return { kind: "number", amount: Number(value) };
  if (!TIME.test(value)) return undefined;
  // JavaScript would take a date alone as UTC.
  const amount = Date.parse(value.includes(":") ? value : `${value}T00:00`);
  return Number.isNaN(amount) || !isRealDay(value.slice(0, 10))
    ? undefined
    : { kind: "time", amount };
}

/** `Date` takes the 30th of February for a day in March. */
const isRealDay = (day: string) => new Date(day).toISOString().startsWith(day);
