import ava from "ava";

/** A file's tests run one after another, since they share its process. Files run side by side. */
export const test = ava.serial;
