import { gitlabDriver } from "../../../support/forges/drivers.js";
import { forgeSuite } from "../../../support/forges/suite.js";
import { test } from "../../../support/test.js";

forgeSuite(test, gitlabDriver);
