import type { TrustRequest } from "../api/index.js";
import { awaitedTrust } from "../collection/catalog.js";
import type { Offer } from "../collection/definitions.js";
import type { Site } from "../collection/site.js";
import { Workspaces } from "../collection/workspaces.js";
import { inject, service } from "../di.js";
import { Questions } from "../engine/questions.js";
import { Environment } from "../environment.js";
import { messageOf } from "../errors.js";
import { Fleet, type Target } from "../fleet/fleet.js";
import { Approvals } from "./approvals.js";

/** What a workspace defines, as it stood at one moment. */
export interface Review {
  name: string;
  /** Whether the operator trusts the workspace outright, so that approvals do not matter. */
  trusted: boolean;
  /** Needs nothing more. */
  granted: TrustRequest[];
  /** Waits for {@link approve}. */
  pending: TrustRequest[];
  /** Why some of it cannot be approved. */
  obstacles: string[];
  /** Approves the pending text that was read for this review, whatever the files hold by now. */
  approve(): Promise<void>;
}

/** Shows, approves and withdraws the commands that workspaces define. None of them is run. */
@service()
export class Trust {
  constructor(
    @inject(Questions) private readonly questions: Questions,
    @inject(Fleet) private readonly fleet: Fleet,
    @inject(Workspaces) private readonly workspaces: Workspaces,
    @inject(Approvals) private readonly approvals: Approvals,
    @inject(Environment) private readonly environment: Environment,
  ) {}

  review(target: Target): Promise<Review> {
    return this.questions.ask({}, async (job) => {
      const site = await this.fleet.resolve(job, target);
      if (site.spec.unavailable !== undefined) throw new Error(site.spec.unavailable);
      const { offers } = await this.workspaces.catalog(job, site);

      const requests = (granted: boolean) =>
        offers.flatMap(({ trust }) => (trust?.granted === granted ? trust.request : []));
      const pending = requests(false).filter(({ unapprovable }) => unapprovable === undefined);
      const obstacles = new Set(offers.flatMap((offer) => obstacleIn(offer, site) ?? []));
      return {
        ...this.describe(site),
        granted: requests(true),
        pending,
        obstacles: [...obstacles].map((obstacle) => this.environment.redact(obstacle)),
        approve: async () => {
          await Promise.all(pending.map((request) => this.approvals.approve(site, request)));
        },
      };
    });
  }

  /** Withdraws every approval for the workspace's repository. */
  revoke(target: Target): Promise<Pick<Review, "name" | "trusted"> & { count: number }> {
    return this.questions.ask({}, async (job) => {
      const site = await this.fleet.resolve(job, target);
      return { ...this.describe(site), count: await this.approvals.revoke(site) };
    });
  }

  private describe(site: Site): Pick<Review, "name" | "trusted"> {
    return { name: site.name, trusted: this.workspaces.handle(site).trusted };
  }
}

/** What git or GitHub could not answer has no bearing on trust. */
function obstacleIn(offer: Offer, site: Site): string | undefined {
  const { failure, collector, trust } = offer;
  if (failure) return collector.layer === "built-in" ? undefined : messageOf(failure);
  return trust?.request.unapprovable === undefined ? undefined : awaitedTrust(offer, site);
}
