import { giteaDriver } from "../../../support/forges/drivers.js";
import { forgeSuite } from "../../../support/forges/suite.js";
import { shareGitea } from "../../../support/gitea/index.js";
import { testWith } from "../../../support/programs.js";
import { test as anyTest } from "../../../support/test.js";

forgeSuite(testWith("gitea"), giteaDriver(shareGitea(anyTest)));
