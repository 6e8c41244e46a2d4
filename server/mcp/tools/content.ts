import type { Offer } from "../connection.js";

export const contentTools: readonly Offer[] = [];
