import type { Plugin } from "../../core/api/index.js";
import attention from "../../plugins/collectors/attention/index.js";
import changes from "../../plugins/collectors/changes/index.js";
import git from "../../plugins/collectors/git/index.js";
import giteaPr from "../../plugins/forges/gitea/index.js";
import githubPr from "../../plugins/forges/github/index.js";
import gitlabMr from "../../plugins/forges/gitlab/index.js";
import sessions from "../../plugins/collectors/sessions/index.js";
import taskfile from "../../plugins/collectors/taskfile/index.js";
import yaml from "../../plugins/collectors/yaml/index.js";
import agent from "../../plugins/extractors/agent/index.js";
import category from "../../plugins/extractors/category/index.js";
import collection from "../../plugins/extractors/collection/index.js";
import file from "../../plugins/extractors/file/index.js";
import metadata from "../../plugins/extractors/metadata/index.js";
import project from "../../plugins/extractors/project/index.js";
import system from "../../plugins/extractors/system/index.js";
import transient from "../../plugins/extractors/transient/index.js";
import log from "../../plugins/features/log/index.js";
import notify from "../../plugins/features/notify/index.js";
import { SOURCES, STATUS_PROVIDERS } from "./report-plugins.js";

/** The plugins that ship with fleetmeta, in the order in which they are set up. */
export const BUILT_INS: readonly Plugin[] = [
  ...SOURCES,
  ...[git, githubPr, gitlabMr, giteaPr, attention, changes, sessions, taskfile, yaml],
  ...STATUS_PROVIDERS,
  ...[system, agent, project, metadata, category, collection, file, transient],
  ...[log, notify],
];
