-- The columns that this package reads, in SQL that all three dialects accept.
CREATE TABLE {config} (name VARCHAR(255), value TEXT);
CREATE TABLE {config_plugins} (plugin VARCHAR(100), name VARCHAR(100), value TEXT);
CREATE TABLE {user} (
  id BIGINT PRIMARY KEY, username VARCHAR(100), firstname VARCHAR(100), lastname VARCHAR(100), email VARCHAR(100),
  auth VARCHAR(20) DEFAULT 'manual', lang VARCHAR(30) DEFAULT 'en', timezone VARCHAR(100) DEFAULT '99',
  confirmed SMALLINT DEFAULT 1, suspended SMALLINT DEFAULT 0, deleted SMALLINT DEFAULT 0);
CREATE TABLE {course} (id BIGINT PRIMARY KEY, category BIGINT, shortname VARCHAR(255), fullname VARCHAR(254));
CREATE TABLE {role} (id BIGINT PRIMARY KEY, archetype VARCHAR(30));
CREATE TABLE {role_assignments} (roleid BIGINT, userid BIGINT);
CREATE TABLE {external_services} (
  id BIGINT PRIMARY KEY, name VARCHAR(200), shortname VARCHAR(255), enabled SMALLINT, restrictedusers SMALLINT,
  downloadfiles SMALLINT DEFAULT 1, uploadfiles SMALLINT DEFAULT 1);
CREATE TABLE {external_services_functions} (externalserviceid BIGINT, functionname VARCHAR(200));
CREATE TABLE {external_services_users} (
  id BIGINT PRIMARY KEY, externalserviceid BIGINT, userid BIGINT, validuntil BIGINT, iprestriction VARCHAR(255));
CREATE TABLE {external_tokens} (
  id BIGINT PRIMARY KEY, token VARCHAR(128), tokentype SMALLINT DEFAULT 0, userid BIGINT, externalserviceid BIGINT,
  validuntil BIGINT, iprestriction VARCHAR(255));
