import { ChainMap, shellQuote } from "../api/index.js";
import type { Definition, Offer } from "./definitions.js";
import type { Site } from "./site.js";

/** Why an offer's fields may not run, if they may not. */
export function awaitedTrust({ trust }: Offer, site: Site): string | undefined {
  if (!trust || trust.granted) return undefined;
  const { file, unapprovable } = trust.request;
  if (unapprovable !== undefined) {
    return `${file} is not trusted, and cannot be approved because ${unapprovable}; set trust: true on its source, or pass --trust`;
  }
  const place = site.remote ? site.name : site.path;
  const word = /^[\w./:@+-]+$/.test(place) ? place : shellQuote(place);
  return `${file} is not trusted; run: fleetmeta trust ${word}`;
}

/** The fields of one workspace, layered. */
export class Catalog {
  private readonly next = new WeakMap<Offer, Catalog>();

  constructor(
    readonly offers: readonly Offer[] = [],
    readonly layers = new ChainMap<Definition>("none"),
    /** The fields that users see. */
    readonly fields: ReadonlyMap<string, Definition> = layers.flatten(),
  ) {}

  /** This catalog with an offer on top. The same offer gives the same catalog again. */
  with(offer: Offer): Catalog {
    let catalog = this.next.get(offer);
    if (!catalog) {
      const offers = [...this.offers, offer];
      catalog =
        offer.fields.size === 0
          ? new Catalog(offers, this.layers, this.fields)
          : new Catalog(offers, stack(this.layers, offer));
      this.next.set(offer, catalog);
    }
    return catalog;
  }

  /** Whether some collector could not say what it offers. */
  get incomplete(): boolean {
    return this.offers.some(({ failure }) => failure);
  }

  /** The fields whose change drops every value kept by `ttl`, whatever overrides them. */
  anchors(): Definition[] {
    return this.offers.flatMap((offer) =>
      [...offer.fields].flatMap(([name, field]) =>
        field && field.anchor ? { name, field, offer } : [],
      ),
    );
  }
}

function stack(below: ChainMap<Definition>, offer: Offer): ChainMap<Definition> {
  const layers = below.child(offer.collector.layer);
  const mayHide = offer.trust?.granted !== false;
  for (const [name, field] of offer.fields) {
    if (!mayHide && below.has(name)) continue;
    if (field === false) layers.softDelete(name);
    else if (!field.internal) layers.set(name, { name, field, offer });
  }
  return layers;
}
