-- The part of Moodle's tables that Bedel reads or the simulated functions keep.
CREATE TABLE {config} (id INTEGER PRIMARY KEY, name TEXT UNIQUE, value TEXT);
CREATE TABLE {config_plugins} (id INTEGER PRIMARY KEY, plugin TEXT, name TEXT, value TEXT);
CREATE TABLE {user} (id INTEGER PRIMARY KEY, username TEXT, firstname TEXT, lastname TEXT, email TEXT,
    idnumber TEXT DEFAULT '', auth TEXT DEFAULT 'manual', confirmed INT DEFAULT 1, deleted INT DEFAULT 0,
    suspended INT DEFAULT 0, mnethostid INT DEFAULT 1, policyagreed INT DEFAULT 0, lang TEXT DEFAULT 'en',
    timezone TEXT DEFAULT '99', firstaccess INT DEFAULT 0, lastaccess INT DEFAULT 0,
    fullname TEXT AS (firstname || ' ' || lastname));
CREATE TABLE {user_lastaccess} (id INTEGER PRIMARY KEY, userid INT, courseid INT, timeaccess INT);
CREATE TABLE {context} (id INTEGER PRIMARY KEY, contextlevel INT, instanceid INT, path TEXT, depth INT);
CREATE TABLE {role} (id INTEGER PRIMARY KEY, shortname TEXT, archetype TEXT, name TEXT DEFAULT '', sortorder INT AS (id));
CREATE TABLE {role_assignments} (id INTEGER PRIMARY KEY, roleid INT, contextid INT, userid INT,
    itemid INT DEFAULT 0, UNIQUE (userid, contextid, roleid, itemid));

CREATE TABLE {external_services} (id INTEGER PRIMARY KEY, name TEXT, enabled INT DEFAULT 1, restrictedusers INT DEFAULT 1,
    requiredcapability TEXT, component TEXT, shortname TEXT, downloadfiles INT DEFAULT 1, uploadfiles INT DEFAULT 1);
CREATE TABLE {external_services_functions} (externalserviceid INT, functionname TEXT,
    PRIMARY KEY (externalserviceid, functionname)) WITHOUT ROWID;
CREATE TABLE {external_services_users} (id INTEGER PRIMARY KEY, externalserviceid INT, userid INT,
    iprestriction TEXT, validuntil INT, UNIQUE (externalserviceid, userid));
CREATE TABLE {external_tokens} (id INTEGER PRIMARY KEY AUTOINCREMENT, token TEXT UNIQUE, tokentype INT DEFAULT 0, userid INT,
    externalserviceid INT, contextid INT DEFAULT 1, sid TEXT, iprestriction TEXT, validuntil INT DEFAULT 0, name TEXT,
    timecreated INT DEFAULT (unixepoch()), lastaccess INT);

CREATE TABLE {course_categories} (id INTEGER PRIMARY KEY, name TEXT, idnumber TEXT DEFAULT '', parent INT DEFAULT 0, path TEXT);
CREATE TABLE {course} (id INTEGER PRIMARY KEY, category INT, shortname TEXT, fullname TEXT, summary TEXT DEFAULT '',
    idnumber TEXT DEFAULT '', format TEXT DEFAULT 'topics', visible INT DEFAULT 1, showgrades INT DEFAULT 1,
    groupmode INT DEFAULT 0, groupmodeforce INT DEFAULT 0, enablecompletion INT DEFAULT 0, relativedatesmode INT DEFAULT 0,
    startdate INT DEFAULT 0, enddate INT DEFAULT 0, timemodified INT DEFAULT (unixepoch()), summaryformat INT DEFAULT 1);
CREATE TABLE {course_sections} (id INTEGER PRIMARY KEY, course INT, section INT, name TEXT, summary TEXT DEFAULT '',
    visible INT DEFAULT 1, availability TEXT, summaryformat INT DEFAULT 1);
CREATE TABLE {modules} (id INTEGER PRIMARY KEY, name TEXT, visible INT DEFAULT 1);
CREATE TABLE {course_modules} (id INTEGER PRIMARY KEY, course INT, module INT, instance INT, section INT,
    visible INT DEFAULT 1, groupmode INT DEFAULT 0, groupingid INT DEFAULT 0, completion INT DEFAULT 0, deletioninprogress INT DEFAULT 0, availability TEXT, completionexpected INT DEFAULT 0);
CREATE TABLE {page} (id INTEGER PRIMARY KEY, course INT, name TEXT, intro TEXT);
CREATE TABLE {enrol} (id INTEGER PRIMARY KEY, courseid INT, enrol TEXT DEFAULT 'manual', name TEXT, status INT DEFAULT 0);
CREATE TABLE {user_enrolments} (id INTEGER PRIMARY KEY AUTOINCREMENT, enrolid INT, userid INT, status INT DEFAULT 0,
    timestart INT DEFAULT 0, timeend INT DEFAULT 0, UNIQUE (userid, enrolid));
CREATE TABLE {groups} (id INTEGER PRIMARY KEY AUTOINCREMENT, courseid INT, name TEXT, description TEXT DEFAULT '',
    descriptionformat INT DEFAULT 1, enrolmentkey TEXT DEFAULT '', idnumber TEXT DEFAULT '', visibility INT DEFAULT 0, participation INT DEFAULT 1);
CREATE TABLE {groups_members} (id INTEGER PRIMARY KEY, groupid INT, userid INT, UNIQUE (groupid, userid));

CREATE TABLE {assign} (id INTEGER PRIMARY KEY, course INT, name TEXT, intro TEXT, duedate INT DEFAULT 0, grade INT DEFAULT 100,
    allowsubmissionsfromdate INT DEFAULT 0, cutoffdate INT DEFAULT 0, timemodified INT DEFAULT (unixepoch()),
    teamsubmission INT DEFAULT 0, teamsubmissiongroupingid INT DEFAULT 0, markingworkflow INT DEFAULT 0,
    attemptreopenmethod TEXT DEFAULT 'none', maxattempts INT DEFAULT 1, blindmarking INT DEFAULT 0, revealidentities INT DEFAULT 0, gradingduedate INT DEFAULT 0);
CREATE TABLE {assign_submission} (id INTEGER PRIMARY KEY, assignment INT, userid INT, status TEXT, timecreated INT,
    timemodified INT, groupid INT DEFAULT 0, attemptnumber INT DEFAULT 0, latest INT DEFAULT 1, UNIQUE (assignment, userid));
CREATE TABLE {assignsubmission_onlinetext} (id INTEGER PRIMARY KEY, submission INT, onlinetext TEXT);
CREATE TABLE {assign_grades} (id INTEGER PRIMARY KEY, assignment INT, userid INT, grader INT, grade REAL, timecreated INT,
    timemodified INT, attemptnumber INT DEFAULT 0, UNIQUE (assignment, userid));
CREATE TABLE {assign_user_flags} (id INTEGER PRIMARY KEY, assignment INT, userid INT, extensionduedate INT,
    locked INT DEFAULT 0, workflowstate TEXT, allocatedmarker INT DEFAULT 0, UNIQUE (assignment, userid));
CREATE VIEW {assign_plugin_config} AS
    SELECT id AS assignment, 'assignfeedback' AS subtype, 'comments' AS plugin, 'enabled' AS name, '1' AS value FROM {assign};
CREATE VIEW {assignfeedback_comments} AS
    SELECT a.id AS grade, g.feedback AS commenttext, 1 AS commentformat FROM {assign_grades} a
    JOIN {grade_items} i ON i.itemmodule = 'assign' AND i.iteminstance = a.assignment
    JOIN {grade_grades} g ON g.itemid = i.id AND g.userid = a.userid;
CREATE TABLE {grading_areas} (id INTEGER PRIMARY KEY, contextid INT, activemethod TEXT);
CREATE TABLE {grading_definitions} (id INTEGER PRIMARY KEY, areaid INT, method TEXT, status INT);
CREATE TABLE {assign_overrides} (id INTEGER PRIMARY KEY, assignid INT, groupid INT, userid INT, sortorder INT, duedate INT, allowsubmissionsfromdate INT, cutoffdate INT);
CREATE TABLE {grade_items} (id INTEGER PRIMARY KEY, courseid INT, categoryid INT, itemname TEXT, itemtype TEXT, itemmodule TEXT,
    iteminstance INT, itemnumber INT, idnumber TEXT, gradetype INT DEFAULT 1, grademin REAL DEFAULT 0, grademax REAL, scaleid INT,
    outcomeid INT, hidden INT DEFAULT 0, locked INT DEFAULT 0, needsupdate INT DEFAULT 0);
CREATE TABLE {grade_grades} (id INTEGER PRIMARY KEY, itemid INT, userid INT, finalgrade REAL, rawgrademin REAL DEFAULT 0,
    rawgrademax REAL, feedback TEXT, hidden INT DEFAULT 0, locked INT DEFAULT 0, overridden INT DEFAULT 0, timemodified INT, UNIQUE (itemid, userid));

CREATE TABLE {forum} (id INTEGER PRIMARY KEY, course INT, name TEXT, intro TEXT, type TEXT DEFAULT 'general', timemodified INT DEFAULT (unixepoch()));
CREATE TABLE {forum_discussions} (id INTEGER PRIMARY KEY, course INT, forum INT, name TEXT, firstpost INT, userid INT,
    groupid INT DEFAULT -1, timemodified INT, usermodified INT);
CREATE TABLE {forum_posts} (id INTEGER PRIMARY KEY, discussion INT, parent INT, userid INT, subject TEXT, message TEXT, created INT, modified INT);
CREATE TABLE {event} (id INTEGER PRIMARY KEY, name TEXT, description TEXT DEFAULT '', format INT DEFAULT 1, categoryid INT DEFAULT 0,
    courseid INT DEFAULT 0, groupid INT DEFAULT 0, userid INT DEFAULT 0, repeatid INT DEFAULT 0, modulename TEXT DEFAULT '', instance INT DEFAULT 0,
    subscriptionid INT, eventtype TEXT, timestart INT, timeduration INT DEFAULT 0, visible INT DEFAULT 1, sequence INT DEFAULT 1, timemodified INT DEFAULT (unixepoch()));
-- Moodle keeps a message's recipient in its conversation; here there are only one-to-one messages.
CREATE TABLE {messages} (id INTEGER PRIMARY KEY, useridfrom INT, useridto INT, fullmessage TEXT, timecreated INT, timeread INT);

-- The simulator's own shorthands.
CREATE VIEW participants AS
    SELECT e.courseid, ue.userid, ue.id AS enrolment, x.id AS contextid,
        ue.status = 0 AND ue.timestart <= unixepoch() AND (ue.timeend = 0 OR ue.timeend > unixepoch()) AS active,
        EXISTS (SELECT 1 FROM {role_assignments} WHERE userid = ue.userid AND contextid = x.id AND roleid = 5) AS student
    FROM {user_enrolments} ue JOIN {enrol} e ON e.id = ue.enrolid JOIN {context} x ON x.contextlevel = 50 AND x.instanceid = e.courseid;
CREATE VIEW activities AS
    SELECT cm.*, i.modname, i.name, i.intro, i.duedate
    FROM (SELECT 'assign' AS modname, id, name, intro, duedate FROM {assign}
        UNION ALL SELECT 'forum', id, name, intro, 0 FROM {forum}
        UNION ALL SELECT 'page', id, name, intro, 0 FROM {page}) i
    JOIN {modules} m ON m.name = i.modname JOIN {course_modules} cm ON cm.module = m.id AND cm.instance = i.id;
