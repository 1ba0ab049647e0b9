<?php
// Seeds the fixture course $input['shortname'] if it is missing, and returns its ids.

/** The course, its people, sections, groups and enrolment methods. */
function fixture_frame(fixture_course $c, string $shortname, string $password): void {
    global $DB;
    $login = preg_replace('/[^a-z0-9]/', '', strtolower($shortname));
    $people = [
        "{$login}teacher" => ['Marta', 'Nóbrega'], "{$login}student1" => ['Rui', 'Falcão'], "{$login}student2" => ['Iris', 'Dupré'],
        "{$login}outsider" => ['Otto', 'Weiß'], 'sharedstudent' => ['Sam', 'Ibáñez'],
    ];
    $profiles = [];
    foreach ($people as $username => [$first, $last]) {
        $profiles[$username] = ['firstname' => $first, 'lastname' => $last, 'email' => "$username@example.edu"];
    }
    $ids = fixture_users($profiles, $password);
    [$teacher, $student, $idle, $outsider, $shared] = array_map(fn($name) => core_user::get_user($ids[$name]), array_keys($people));
    $c->admin = get_admin();
    $c->teacher = $teacher;
    $c->learners = [$student, $shared, $c->admin];
    foreach (compact('student', 'idle', 'teacher', 'shared', 'outsider') + ['admin' => $c->admin] as $who => $user) {
        $c->keep("user:$who", $user);
        $c->texts["username:$who"] = $user->username;
    }

    $category = $c->keep('coursecategory', $c->generator->create_category(['name' => "Category of $shortname", 'description' => '']));
    $c->course = $c->keep('course', $c->generator->create_course([
        'shortname' => $shortname, 'fullname' => $c->name('course'), 'summary' => $c->html('summary'), 'summaryformat' => FORMAT_HTML,
        'category' => $category->id, 'numsections' => 3, 'enablecompletion' => 1, 'startdate' => usergetmidnight(time()) - 7 * DAYSECS,
        'showactivitydates' => 1, 'tags' => [$c->name('tag')],
    ], ['createsections' => true]));
    $c->context = $c->keep('context:course', context_course::instance($c->course->id));
    $c->keep('tag', core_tag_tag::get_by_name(core_tag_collection::get_default(), $c->name('tag')));
    $c->keep('tagcollection', core_tag_collection::get_default());
    $c->keep_rows('tagarea', 'tag_area', ['component' => 'core', 'itemtype' => 'course']);
    $c->file($c->context, 'course', 'overviewfiles');
    $sections = $DB->get_records('course_sections', ['course' => $c->course->id], 'section');
    // The first section kept is the one that holds the activities.
    foreach ([...array_slice($sections, 1), reset($sections)] as $section) {
        $c->keep('section', $section);
        course_update_section($c->course, $section, [
            'name' => $c->name("section $section->section"), 'summary' => $c->html('section summary'), 'summaryformat' => FORMAT_HTML,
        ]);
    }

    foreach ([$student, $idle, $shared, $c->admin] as $user) {
        $c->generator->enrol_user($user->id, $c->course->id, 'student');
    }
    foreach ([$teacher, $c->admin] as $user) {
        $c->generator->enrol_user($user->id, $c->course->id, 'editingteacher');
    }
    foreach (['student', 'teacher'] as $role) {
        $c->keep_rows("role:$role", 'role', ['shortname' => $role]);
    }
    foreach (['manual', 'self', 'guest'] as $method) {
        $instance = $DB->get_record('enrol', ['courseid' => $c->course->id, 'enrol' => $method], 'id');
        $id = $c->keep("enrol:$method", $instance->id ?? enrol_get_plugin($method)->add_default_instance($c->course));
        $DB->update_record('enrol', [
            'id' => $id, 'name' => $c->name("$method enrolment"), 'status' => ENROL_INSTANCE_ENABLED, 'password' => $method === 'manual' ? null : $c->secret,
        ]);
    }
    $c->keep_rows('userenrolment', 'user_enrolments', ['enrolid' => $c->id('enrol:manual')]);

    $about = fn($what) => ['courseid' => $c->course->id, 'name' => $c->name($what), 'description' => $c->html("about $what"), 'descriptionformat' => FORMAT_HTML];
    $grouping = $c->keep('grouping', $c->generator->create_grouping($about('grouping')));
    foreach (['group A' => [...$c->learners, $teacher], 'group B' => [$idle]] as $name => $members) {
        $group = $c->keep('group', $c->generator->create_group($about($name) + ['enrolmentkey' => "$c->secret $name", 'enablemessaging' => 1]));
        foreach ($members as $user) {
            groups_add_member($group, $user);
        }
    }
    groups_assign_grouping($grouping->id, $c->id('group'));
    $c->keep('scale', $c->generator->create_scale($about('scale') + ['scale' => $c->name('low') . ',' . $c->name('high')]));
}

function fixture_gradebook(fixture_course $c): void {
    $category = $c->keep('gradecategory', $c->generator->create_grade_category(['courseid' => $c->course->id, 'fullname' => $c->name('grade category')]));
    $item = $c->keep('gradeitem', $c->generator->create_grade_item([
        'courseid' => $c->course->id, 'categoryid' => $category->id, 'itemname' => $c->name('grade item'), 'iteminfo' => $c->name('about the item'),
    ]));
    foreach ($c->learners as $user) {
        grade_item::fetch(['id' => $item->id])->update_final_grade($user->id, 55, 'gradebook', $c->html('grade feedback'), FORMAT_HTML);
    }
    $c->keep_rows('gradeitem:activity', 'grade_items', ['courseid' => $c->course->id, 'itemtype' => 'mod']);
    grade_regrade_final_grades($c->course->id);
}

function fixture_completion(fixture_course $c): void {
    $criteria = (object) ['id' => $c->course->id, 'criteria_self' => 1, 'criteria_activity' => [$c->id('cmid:page') => 1]];
    foreach ([COMPLETION_CRITERIA_TYPE_SELF, COMPLETION_CRITERIA_TYPE_ACTIVITY] as $type) {
        completion_criteria::factory(['criteriatype' => $type])->update_config($criteria);
    }
    $completion = new completion_info($c->course);
    foreach ($c->learners as $user) {
        $completion->update_state(get_fast_modinfo($c->course)->get_cm($c->id('cmid:page')), COMPLETION_COMPLETE, $user->id);
    }
}

function fixture_competencies(fixture_course $c): void {
    $api = \core_competency\api::class;
    $system = context_system::instance();
    $about = fn($what) => ['shortname' => $c->name($what), 'description' => $c->html("about the $what"), 'descriptionformat' => FORMAT_HTML];
    $scale = $c->generator->create_scale(['name' => 'Competence', 'scale' => 'Not yet,Competent']);
    $framework = $c->keep('framework', $api::create_framework((object) ($about('framework') + [
        'idnumber' => $c->course->shortname, 'contextid' => $system->id, 'scaleid' => $scale->id,
        'scaleconfiguration' => json_encode([['scaleid' => $scale->id], ['id' => 2, 'scaledefault' => 1, 'proficient' => 1]]),
    ]))->get('id'));
    $template = $c->keep('template', $api::create_template((object) ($about('template') + ['contextid' => $system->id]))->get('id'));
    $student = $c->learners[0];
    $plan = fn($what, $status) => $api::create_plan((object) ['name' => $c->name($what), 'userid' => $student->id, 'status' => $status])->get('id');
    $active = $c->keep('plan', $plan('plan', \core_competency\plan::STATUS_ACTIVE));
    $done = $c->keep('plan:complete', $plan('finished plan', \core_competency\plan::STATUS_ACTIVE));
    foreach (['first', 'second', 'unused'] as $which) {
        $id = $c->keep($which === 'unused' ? 'competency:unused' : 'competency', $api::create_competency((object) (
            $about("$which competency") + ['idnumber' => $which, 'competencyframeworkid' => $framework]
        ))->get('id'));
        if ($which !== 'unused') {
            $api::add_competency_to_course($c->course->id, $id);
            $api::add_competency_to_course_module($c->id('cmid:page'), $id);
            $api::add_competency_to_template($template, $id);
            $api::add_competency_to_plan($active, $id);
            $api::add_competency_to_plan($done, $id);
            $c->keep('evidence', $api::grade_competency_in_course($c->course->id, $student->id, $id, 2, $c->name('evidence'))->get('id'));
        }
    }
    $api::complete_plan($done);
    $c->keep_rows('coursecompetency', 'competency_coursecomp', ['courseid' => $c->course->id]);
    $c->keep_rows('usercompetency', 'competency_usercomp', ['userid' => $student->id]);
    $c->keep('userevidence', $api::create_user_evidence((object) ['userid' => $student->id, 'name' => $c->name('prior learning')])->get('id'));
}

function fixture_badges(fixture_course $c): void {
    global $DB;
    $badges = $c->plugin('core_badges');
    $badge = $c->keep('badge', $badges->create_badge([
        'name' => $c->name('badge'), 'description' => $c->name('about the badge'), 'type' => BADGE_TYPE_COURSE, 'courseid' => $c->course->id,
        'issuerurl' => fixture_course::NOWHERE, 'messagesubject' => $c->name('badge awarded'), 'message' => $c->html('well done'), 'attachment' => 0,
    ]));
    $badges->create_criteria(['badgeid' => $badge->id, 'roleid' => $DB->get_field('role', 'id', ['shortname' => 'editingteacher'])]);
    foreach ($c->learners as $user) {
        $badges->create_issued_badge(['badgeid' => $badge->id, 'userid' => $user->id]);
    }
    $c->texts['badgehash'] = $DB->get_field('badge_issued', 'uniquehash', ['badgeid' => $badge->id, 'userid' => $c->admin->id]);
}

/** Events, a note, a blog entry, blocks, the content bank, a waiting backup, a cohort and a report. */
function fixture_surroundings(fixture_course $c): void {
    global $CFG, $DB;
    foreach (['course' => 0, 'group' => $c->id('group')] as $type => $group) {
        $c->keep("event:$type", calendar_event::create((object) [
            'name' => $c->name("$type event"), 'description' => $c->html('about the event'), 'format' => FORMAT_HTML, 'location' => $c->name('room'),
            'eventtype' => $type, 'courseid' => $c->course->id, 'groupid' => $group, 'timestart' => time() + DAYSECS, 'timeduration' => HOURSECS,
        ], false)->id);
    }
    $c->keep_rows('event:activity', 'event', ['courseid' => $c->course->id, 'modulename' => 'assign']);
    $c->keep('subscription', $DB->insert_record('event_subscriptions', [
        'name' => $c->name('calendar'), 'url' => '', 'courseid' => $c->course->id, 'userid' => $c->admin->id, 'eventtype' => 'course',
    ]));
    $c->keep('note', $c->plugin('core_notes')->create_instance([
        'courseid' => $c->course->id, 'userid' => $c->learners[0]->id, 'content' => $c->name('note'), 'publishstate' => NOTES_STATE_PUBLIC,
    ]));
    $entry = $c->keep('blogentry', $c->plugin('core_blog')->create_entry([
        'userid' => $c->admin->id, 'subject' => $c->name('blog entry'), 'summary' => $c->html('blog text'), 'summaryformat' => FORMAT_HTML,
        'format' => FORMAT_HTML, 'tags' => [$c->name('tag')],
    ]));
    $entry->add_association($c->context->id);

    $configs = ['html' => ['title' => $c->name('block'), 'text' => $c->html('block text'), 'format' => FORMAT_HTML], 'comments' => []];
    foreach ($configs as $name => $config) {
        $block = $c->keep('block', $DB->insert_record('block_instances', [
            'blockname' => $name, 'parentcontextid' => $c->context->id, 'showinsubcontexts' => 0, 'pagetypepattern' => 'course-view-*',
            'defaultregion' => 'side-pre', 'defaultweight' => 0, 'configdata' => base64_encode(serialize((object) $config)),
            'timecreated' => time(), 'timemodified' => time(),
        ]));
        $c->keep('context:block', context_block::instance($block));
    }
    $c->comment($c->context, 'block_comments', 'page_comments', 0);

    $contents = $c->plugin('core_contentbank')->generate_contentbank_data(
        'contenttype_h5p', 1, $c->teacher->id, $c->context, false, "$CFG->dirroot/h5p/tests/fixtures/ipsums.h5p", $c->name('content')
    );
    $c->keep('content', reset($contents));
    $backup = new backup_controller(backup::TYPE_1COURSE, $c->course->id, backup::FORMAT_MOODLE, backup::INTERACTIVE_NO, backup::MODE_ASYNC, $c->admin->id);
    $c->texts['backupid'] = $backup->get_backupid();
    $backup->destroy();
    $c->keep('cohort', $c->generator->create_cohort(['name' => "Cohort of {$c->course->shortname}", 'description' => '']));
    cohort_add_member($c->id('cohort'), $c->learners[0]->id);
    $c->keep('report', $c->plugin('core_reportbuilder')->create_report([
        'name' => 'Courses', 'source' => \core_course\reportbuilder\datasource\courses::class,
    ])->get('id'));
}

/** What the course leaves in its people's own pages: messages, notifications, stars and recent items. */
function fixture_traces(fixture_course $c): void {
    global $DB;
    $api = \core_message\api::class;
    $conversation = $c->keep('conversation', $api::get_conversation_by_area('core_group', 'groups', $c->id('group'), $c->context->id));
    $send = fn(string $kind, stdClass $into, stdClass $from, string $text) => $c->keep($kind, $DB->insert_record('messages', [
        'useridfrom' => $from->id, 'conversationid' => $into->id, 'subject' => $text, 'timecreated' => time(),
        'fullmessage' => $text, 'fullmessageformat' => FORMAT_PLAIN, 'fullmessagehtml' => '', 'smallmessage' => $text,
    ]));
    $send('message', $conversation, $c->teacher, $c->name('message'));
    $private = $api::create_conversation($api::MESSAGE_CONVERSATION_TYPE_INDIVIDUAL, [$c->admin->id, $c->learners[0]->id]);
    $c->keep('conversation:private', $private);
    $send('message:private', $private, $c->learners[0], 'Hello');

    foreach ([$c->admin, ...array_slice($c->learners, 0, 2), $c->teacher] as $user) {
        $id = $c->keep('notification', $DB->insert_record('notifications', [
            'useridfrom' => $c->teacher->id, 'useridto' => $user->id, 'subject' => $c->name('notification'), 'component' => 'mod_assign',
            'eventtype' => 'assign_notification', 'fullmessage' => $c->name('feedback is ready'), 'fullmessageformat' => FORMAT_PLAIN,
            'fullmessagehtml' => $c->html('feedback is ready'), 'smallmessage' => $c->name('feedback is ready'), 'timecreated' => time(),
            'contexturl' => (new moodle_url('/mod/assign/view.php', ['id' => $c->id('cmid:assign')]))->out(false), 'contexturlname' => $c->name('assign'),
        ]));
        $DB->insert_record('message_popup_notifications', ['notificationid' => $id]);

        $visit = ['userid' => $user->id, 'courseid' => $c->course->id];
        $DB->delete_records('user_lastaccess', $visit);
        $DB->insert_record('user_lastaccess', $visit + ['timeaccess' => time()]);
        $DB->insert_record('block_recentlyaccesseditems', $visit + ['cmid' => $c->id('cmid:page'), 'timeaccess' => time()]);
        \core_favourites\service_factory::get_service_for_user_context(context_user::instance($user->id))
            ->create_favourite('core_course', 'courses', $c->course->id, $c->context);
    }
}

global $CFG, $DB;
$id = $DB->get_field('course', 'id', ['shortname' => $input['shortname']]);
if (!$id) {
    foreach (['lib/completionlib', 'lib/questionlib', 'lib/badgeslib', 'rating/lib', 'calendar/lib', 'notes/lib', 'blog/lib', 'blog/locallib',
            'group/lib', 'cohort/lib', 'grade/grading/lib', 'backup/util/includes/backup_includes'] as $library) {
        fixture_require("$CFG->dirroot/$library.php");
    }
    fixture_seed(function (testing_data_generator $generator) use ($input, &$id) {
        $c = new fixture_course($generator, $input['marker'], $input['secret']);
        fixture_frame($c, $input['shortname'], $input['password']);
        fixture_activities($c);
        fixture_gradebook($c);
        fixture_completion($c);
        fixture_competencies($c);
        fixture_badges($c);
        fixture_surroundings($c);
        fixture_traces($c);
        rebuild_course_cache($c->course->id, true);
        $id = $c->course->id;
        set_config("course$id", json_encode(['Marker' => $c->marker, 'ByKind' => $c->ids, 'Texts' => $c->texts]), 'bedel_fixtures');
    });
}
$fixture = json_decode(get_config('bedel_fixtures', "course$id") ?: throw new Exception("the course {$input['shortname']} exists and is not a fixture"));
$fixture->Texts->wwwroot = $CFG->wwwroot;
return $fixture;
