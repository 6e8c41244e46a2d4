import type { Offer } from "../connection.js";

export const statusTools: readonly Offer[] = [];
