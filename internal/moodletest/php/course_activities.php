<?php
// A fixture course's other activities. fixture_NAME seeds the module NAME.

const FIXTURE_RATED = ['assessed' => 1, 'scale' => 100];

function fixture_forum(fixture_course $c): void {
    global $DB;
    $forum = $c->module('forum', FIXTURE_RATED + ['grade_forum' => 100, 'trackingtype' => FORUM_TRACKING_OPTIONAL]);
    $forums = $c->plugin('mod_forum');
    foreach ($c->learners as $user) {
        $discussion = $c->keep('discussion', $forums->create_discussion([
            'course' => $c->course->id, 'forum' => $forum->id, 'userid' => $user->id, 'name' => $c->name('discussion'),
            'message' => $c->html('first post'), 'messageformat' => FORMAT_HTML, 'tags' => [$c->name('tag')], 'mailed' => 1,
        ]));
        $first = $DB->get_field('forum_discussions', 'firstpost', ['id' => $discussion->id]);
        $reply = $c->keep('post', $forums->create_post([
            'discussion' => $discussion->id, 'parent' => $first, 'userid' => $user->id, 'subject' => $c->name('reply'),
            'message' => $c->html('reply'), 'messageformat' => FORMAT_HTML, 'attachment' => 1, 'mailed' => 1,
        ]));
        $c->keep('post', $first);
        $c->file($forum->context, 'mod_forum', 'attachment', $reply->id);
        $c->rate($forum->context, 'mod_forum', 'post', $reply->id);
    }

    // Moodle has one set of grading functions for each way of grading a whole forum.
    $c->module('forum', ['grade_forum' => -$c->id('scale')], 'scale');
    $c->plugin('gradingform_rubric')->create_instance(
        $c->module('forum', ['grade_forum' => 100], 'rubric')->context, 'mod_forum', 'forum', $c->name('rubric'), $c->name('about the rubric'),
        [$c->name('criterion') => [$c->name('weak') => 0, $c->name('strong') => 2]]
    );
    $c->plugin('gradingform_guide')->create_instance(
        $c->module('forum', ['grade_forum' => 100], 'guide')->context, 'mod_forum', 'forum', $c->name('guide'), $c->name('about the guide'),
        [$c->name('criterion') => ['description' => $c->name('for students'), 'descriptionmarkers' => $c->name('for markers'), 'maxscore' => 10]]
    );
}

function fixture_glossary(fixture_course $c): void {
    $glossary = $c->module('glossary', FIXTURE_RATED + ['allowcomments' => 1, 'displayformat' => 'fullwithauthor']);
    $glossaries = $c->plugin('mod_glossary');
    $entries = [];
    foreach ($c->learners as $i => $user) {
        $entries[] = $entry = $c->keep('entry:glossary', $glossaries->create_content($glossary, [
            'concept' => $c->name("concept $i"), 'definition' => $c->html('definition'), 'definitionformat' => FORMAT_HTML,
            'userid' => $user->id, 'approved' => (int) ($i != 1), 'tags' => [$c->name('tag')],
        ], [$c->name('alias')]));
        $c->comment($glossary->context, 'mod_glossary', 'glossary_entry', $entry->id);
        $c->rate($glossary->context, 'mod_glossary', 'entry', $entry->id);
    }
    $c->keep('category:glossary', $glossaries->create_category($glossary, ['name' => $c->name('glossary category')], $entries));
}

function fixture_data(fixture_course $c): void {
    $data = $c->module('data', FIXTURE_RATED + ['comments' => 1, 'approval' => 1]);
    $databases = $c->plugin('mod_data');
    $field = $c->keep('field:data', $databases->create_field(
        (object) ['type' => 'text', 'name' => $c->name('field'), 'description' => $c->name('about the field')],
        $data
    )->field);
    $c->as_learners(function () use ($c, $data, $databases, $field) {
        $entry = $c->keep('entry:data', $databases->create_entry($data, [$field->id => $c->name('record')], 0, [$c->name('tag')]));
        $c->comment($data->context, 'mod_data', 'database_entry', $entry);
    });
}

function fixture_wiki(fixture_course $c): void {
    $wiki = $c->module('wiki', ['firstpagetitle' => $c->name('first page')]);
    foreach (['first page', 'second page'] as $title) {
        $page = $c->keep('page:wiki', $c->as($c->learners[0], fn() => $c->plugin('mod_wiki')->create_page($wiki, [
            'title' => $c->name($title), 'content' => $c->html('wiki text'), 'tags' => [$c->name('tag')],
        ])));
    }
    $c->keep('subwiki', $page->subwikiid);
    $c->file($wiki->context, 'mod_wiki', 'attachments', $page->subwikiid);
    $c->comment($wiki->context, 'mod_wiki', 'wiki_page', $page->id);
}

function fixture_feedback(fixture_course $c): void {
    global $DB;
    $feedback = $c->module('feedback', [
        'anonymous' => FEEDBACK_ANONYMOUS_NO, 'multiple_submit' => 1, 'publish_stats' => 1, 'page_after_submit' => $c->html('thanks'),
    ]);
    foreach (['first', 'second'] as $which) {
        $c->keep('item:feedback', $c->plugin('mod_feedback')->create_item_textfield($feedback, [
            'name' => $c->name("$which question"), 'label' => $c->name($which), 'itemmaxlength' => 200,
        ]));
    }
    $respond = function (stdClass $user, string $suffix) use ($c, $feedback, $DB) {
        $completed = $DB->insert_record("feedback_completed$suffix", [
            'feedback' => $feedback->id, 'userid' => $user->id, 'timemodified' => time(), 'anonymous_response' => FEEDBACK_ANONYMOUS_NO,
        ]);
        $DB->insert_record("feedback_value$suffix", ['item' => $c->id('item:feedback'), 'completed' => $completed, 'value' => $c->name('answer')]);
    };
    foreach ($c->learners as $user) {
        $respond($user, '');
    }
    $respond($c->admin, 'tmp');
}

function fixture_choice(fixture_course $c): void {
    global $DB;
    $choice = $c->module('choice', [
        'option' => [$c->name('yes'), $c->name('no')], 'allowupdate' => 1, 'showresults' => CHOICE_SHOWRESULTS_ALWAYS, 'publish' => CHOICE_PUBLISH_NAMES,
    ]);
    $c->keep_rows('option:choice', 'choice_options', ['choiceid' => $choice->id]);
    foreach ($c->learners as $user) {
        $c->keep('response:choice', $DB->insert_record('choice_answers', [
            'choiceid' => $choice->id, 'userid' => $user->id, 'optionid' => $c->ids['option:choice'][1], 'timemodified' => time(),
        ]));
    }
}

function fixture_scorm(fixture_course $c): void {
    global $DB;
    $scorm = $c->module('scorm');
    $DB->set_field('scorm_scoes', 'title', $c->name('learning object'), ['scorm' => $scorm->id]);
    $c->keep_rows('sco', 'scorm_scoes', ['scorm' => $scorm->id, 'scormtype' => 'sco']);
    foreach ($c->learners as $user) {
        foreach (['cmi.core.lesson_status' => 'completed', 'cmi.suspend_data' => $c->name('progress')] as $element => $value) {
            scorm_insert_track($user->id, $scorm->id, $c->id('sco'), 1, $element, $value);
        }
    }
}

function fixture_h5pactivity(fixture_course $c): void {
    global $DB;
    $activity = $c->module('h5pactivity');
    foreach ($c->learners as $user) {
        $attempt = $c->keep('attempt:h5pactivity', $c->plugin('mod_h5pactivity')->create_content($activity, [
            'cmid' => $activity->cmid, 'userid' => $user->id,
        ]));
        $DB->set_field('h5pactivity_attempts_results', 'description', $c->name('interaction'), ['attemptid' => $attempt->id]);
        $DB->insert_record('xapi_states', [
            'component' => 'mod_h5pactivity', 'userid' => $user->id, 'itemid' => $activity->context->id, 'stateid' => 'state',
            'statedata' => json_encode(['h5p' => $c->name('state')]), 'timecreated' => time(), 'timemodified' => time(),
        ]);
    }
}

function fixture_book(fixture_course $c): void {
    $book = $c->module('book');
    $c->keep('chapter', $c->plugin('mod_book')->create_chapter([
        'bookid' => $book->id, 'title' => $c->name('chapter'), 'content' => $c->html('chapter text'), 'contentformat' => FORMAT_HTML,
        'tags' => [$c->name('tag')],
    ]));
}

function fixture_page(fixture_course $c): void {
    $page = $c->module('page', ['content' => $c->html('page text'), 'contentformat' => FORMAT_HTML, 'tags' => [$c->name('tag')]]);
    $c->file($page->context, 'mod_page', 'content');
}

function fixture_url(fixture_course $c): void {
    $c->module('url', ['externalurl' => fixture_course::NOWHERE . "/$c->marker"]);
}

function fixture_resource(fixture_course $c): void {
    $c->module('resource', ['files' => $c->draft()]);
}

function fixture_folder(fixture_course $c): void {
    $c->module('folder', ['files' => $c->draft()]);
}

function fixture_lti(fixture_course $c): void {
    global $DB;
    $url = fixture_course::NOWHERE . "/$c->marker";
    $c->keep('tooltype', lti_add_type(
        (object) [
            'name' => $c->name('tool'), 'description' => $c->name('about the tool'), 'baseurl' => $url, 'course' => $c->course->id,
            'state' => LTI_TOOL_STATE_CONFIGURED, 'coursevisible' => LTI_COURSEVISIBLE_ACTIVITYCHOOSER, 'ltiversion' => LTI_VERSION_1,
        ],
        (object) [
            'lti_resourcekey' => 'consumer', 'lti_password' => $c->secret, 'lti_sendname' => LTI_SETTING_ALWAYS,
            'lti_sendemailaddr' => LTI_SETTING_ALWAYS, 'lti_acceptgrades' => LTI_SETTING_ALWAYS,
        ]
    ));
    $c->keep('toolproxy', lti_add_tool_proxy((object) ['lti_registrationname' => 'Tool proxy', 'lti_registrationurl' => fixture_course::NOWHERE]));
    $DB->set_field('lti_tool_proxies', 'secret', $c->secret, ['id' => $c->id('toolproxy')]);
    // Given an address, Moodle would fetch it to see whether it is a cartridge.
    $lti = $c->module('lti', ['password' => $c->secret, 'typeid' => $c->id('tooltype')]);
    $DB->set_field('lti', 'toolurl', $url, ['id' => $lti->id]);
}

function fixture_bigbluebuttonbn(fixture_course $c): void {
    global $DB;
    set_config('bigbluebuttonbn_server_url', fixture_course::NOWHERE . '/');
    set_config('bigbluebuttonbn_shared_secret', $c->secret);
    $room = $c->module('bigbluebuttonbn', ['welcome' => $c->name('welcome')]);
    $DB->update_record('bigbluebuttonbn', ['id' => $room->id] + array_fill_keys(['moderatorpass', 'viewerpass', 'guestpassword'], $c->secret));
}

function fixture_subsection(fixture_course $c): void {
    global $DB;
    $subsection = $c->module('subsection', ['completion' => COMPLETION_TRACKING_NONE]);
    $section = $c->keep('section:subsection', $DB->get_record('course_sections', ['component' => 'mod_subsection', 'itemid' => $subsection->id]));
    $c->module('label', ['section' => $section->section], 'nested');
}

function fixture_chat(fixture_course $c): void {
    global $DB;
    $chat = $c->module('chat', ['studentlogs' => 1]);
    $c->as_learners(function () use ($c, $chat, $DB) {
        $c->texts['chatsid'] = chat_login_user($chat->id, 'ajax', 0, $c->course);
        chat_send_chatmessage($DB->get_record('chat_users', ['sid' => $c->texts['chatsid']]), $c->name('chat message'));
    });
}

function fixture_survey(fixture_course $c): void {
    global $DB;
    $survey = $c->module('survey', ['template' => $DB->get_field('survey', 'id', ['name' => 'ciqname', 'template' => 0])]);
    $question = $c->keep('question:survey', explode(',', $DB->get_field('survey', 'questions', ['id' => $survey->template]))[0]);
    $DB->insert_record('survey_answers', [
        'userid' => $c->learners[0]->id, 'survey' => $survey->id, 'question' => $question, 'time' => time(),
        'answer1' => $c->name('answer'), 'answer2' => '',
    ]);
}

/** Adds every kind of activity that the site has and that can be generated. */
function fixture_activities(fixture_course $c): void {
    global $DB;
    foreach (core_component::get_plugin_list('mod') as $kind => $dir) {
        if ($kind === 'qbank' || !file_exists("$dir/tests/generator/lib.php")) {
            continue; // The quiz brings its question bank.
        }
        if (!$DB->get_field('modules', 'visible', ['name' => $kind])) {
            \core\plugininfo\mod::enable_plugin($kind, 1);
        }
        foreach (array_filter(["$dir/lib.php", "$dir/locallib.php"], 'file_exists') as $library) {
            fixture_require($library);
        }
        function_exists("fixture_$kind") ? "fixture_$kind"($c) : $c->module($kind);
    }
}

/** Moodle's libraries expect $CFG in the scope that includes them. */
function fixture_require(string $path): void {
    global $CFG;
    require_once($path);
}
