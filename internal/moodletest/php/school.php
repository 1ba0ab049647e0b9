<?php
// Seeds what is missing of the reference school, with a large course named
// $input['large'] of $input['students'] students, and returns its ids.
//
// Courses and activities go through Moodle's generators. Rows that exist once
// per student are inserted in bulk, as Moodle would have stored them.

class school_course {
    private stdClass $course;
    private array $topics;
    private int $today;

    /** @param int[] $students user ids, in the order of their usernames' numbers */
    public function __construct(
        private testing_data_generator $generator,
        private string $shortname,
        private int $teacher,
        private array $students
    ) {
        $this->today = usergetmidnight(time());
    }

    public function seed(array $subject, int $offset, int $assignments, int $pages, int $discussions): void {
        global $DB;
        [$fullname, $topics] = $subject;
        $this->topics = explode('|', $topics);
        $this->course = $this->generator->create_course([
            'shortname' => $this->shortname, 'fullname' => $fullname, 'numsections' => 10,
            'summary' => "<p>$fullname in ten weeks, from {$this->topics[0]} to {$this->topics[9]}.</p>",
            'summaryformat' => FORMAT_HTML, 'startdate' => $this->today - 42 * DAYSECS,
        ], ['createsections' => true]);
        foreach ($DB->get_records_select('course_sections', 'course = ? AND section > 0', [$this->course->id]) as $section) {
            course_update_section($this->course, $section, ['name' => $this->topics[$section->section - 1]]);
        }
        $this->generator->enrol_user($this->teacher, $this->course->id, 'editingteacher');

        $this->forum($discussions);
        for ($i = 0; $i < $pages; $i++) {
            $topic = $this->topics[$i % 10];
            $this->module('page', $i % 10 + 1, school_text::PAGES[intdiv($i, 10)] . ": $topic", '<p>Read before class.</p>', [
                'content' => school_text::page($topic), 'contentformat' => FORMAT_HTML,
            ]);
        }
        $made = [];
        for ($i = 0; $i < $assignments; $i++) {
            $made[] = $this->assignment($i, intdiv(10 * $i, $assignments), $offset);
        }

        // Last, because Moodle regrades every student whenever an activity is added.
        $this->enrol();
        foreach ($made as $i => $assign) {
            $this->submit($assign, $i);
        }
        grade_force_full_regrading($this->course->id);
        grade_regrade_final_grades($this->course->id);
    }

    /** A number below $below that depends only on the course's name and $key. */
    private function roll(string $key, int $below): int {
        return hexdec(substr(md5("$this->shortname/$key"), 0, 7)) % $below;
    }

    private function module(string $kind, int $section, string $name, string $intro, array $settings): stdClass {
        return $this->generator->create_module($kind, $settings + [
            'course' => $this->course, 'section' => $section, 'name' => $name, 'intro' => $intro, 'introformat' => FORMAT_HTML,
        ]);
    }

    private function forum(int $discussions): void {
        $forum = $this->module('forum', 0, 'Class forum', '<p>Ask and answer questions about the course.</p>', []);
        for ($i = 0; $i < $discussions; $i++) {
            [$subject, $message] = school_text::QUESTIONS[($i + intdiv($i, 10)) % 5];
            $topic = $this->topics[$i % 10];
            $this->generator->get_plugin_generator('mod_forum')->create_discussion([
                'course' => $this->course->id, 'forum' => $forum->id, 'userid' => $this->students[$this->roll("author/$i", 30)],
                'name' => sprintf($subject, $topic), 'message' => sprintf($message, $topic), 'messageformat' => FORMAT_HTML,
                'timemodified' => $this->today - ($discussions - $i) * 17 * HOURSECS, 'mailed' => 1,
            ]);
        }
    }

    /** Assignments are due a week apart, the first two in the past. $offset staggers the courses. */
    private function assignment(int $i, int $week, int $offset): stdClass {
        $topic = $this->topics[$week];
        $name = school_text::TASKS[$i % 5] . ": $topic";
        $assign = $this->module('assign', $week + 1, $name, sprintf(school_text::BRIEFS[$i % 3], $topic), [
            'duedate' => $this->today + (7 * $i - 13 + $offset % 5) * DAYSECS + 17 * HOURSECS,
            'submissiondrafts' => 0, 'assignsubmission_onlinetext_enabled' => 1, 'assignfeedback_comments_enabled' => 1,
        ]);
        $assign->topic = $topic;
        return $assign;
    }

    /** Of the students, 4% have never opened the course and 12% not for over 14 days. */
    private function enrol(): void {
        global $DB;
        $context = context_course::instance($this->course->id);
        $enrolid = $DB->get_field('enrol', 'id', ['courseid' => $this->course->id, 'enrol' => 'manual'], MUST_EXIST);
        $roleid = $DB->get_field('role', 'id', ['shortname' => 'student'], MUST_EXIST);
        $start = $this->course->startdate;
        $stamp = ['modifierid' => get_admin()->id, 'timemodified' => $start];
        $enrolments = $roles = [];
        $visits = [['userid' => $this->teacher, 'courseid' => $this->course->id, 'timeaccess' => time() - HOURSECS]];
        foreach ($this->students as $n => $userid) {
            $enrolments[] = ['enrolid' => $enrolid, 'userid' => $userid, 'timestart' => $start, 'timeend' => 0, 'timecreated' => $start] + $stamp;
            $roles[] = ['roleid' => $roleid, 'contextid' => $context->id, 'userid' => $userid] + $stamp;
            if ($this->has_visited($n)) {
                $days = $this->roll("visit/$n", 100) < 16 ? 16 + $this->roll("days/$n", 14) : $this->roll("days/$n", 7);
                $time = $this->today - $days * DAYSECS - $this->roll("time/$n", DAYSECS);
                $visits[] = ['userid' => $userid, 'courseid' => $this->course->id, 'timeaccess' => $time];
            }
        }
        $DB->insert_records('user_enrolments', $enrolments);
        $DB->insert_records('role_assignments', $roles);
        $DB->insert_records('user_lastaccess', $visits);
        $DB->execute(
            'UPDATE {user}
                SET firstaccess = ?, lastaccess = (SELECT MAX(timeaccess) FROM {user_lastaccess} WHERE userid = {user}.id)
              WHERE id IN (SELECT userid FROM {user_lastaccess} WHERE courseid = ?)',
            [$start, $this->course->id]
        );
        $context->mark_dirty();
    }

    private function has_visited(int $n): bool {
        return $this->roll("visit/$n", 100) >= 4;
    }

    /** About 80% of the students submit. The first two assignments are graded, some below half marks. */
    private function submit(stdClass $assign, int $i): void {
        global $DB;
        $item = grade_item::fetch(['courseid' => $this->course->id, 'itemmodule' => 'assign', 'iteminstance' => $assign->id]);
        $submissions = $grades = $gradebook = $feedback = [];
        foreach ($this->students as $n => $userid) {
            if (!$this->has_visited($n) || $this->roll("submit/$i/$n", 96) >= 80) {
                continue;
            }
            $time = $this->today - 30 * DAYSECS - $this->roll("when/$i/$n", 10 * DAYSECS);
            $row = ['assignment' => $assign->id, 'userid' => $userid, 'attemptnumber' => 0];
            $submissions[] = $row + ['timecreated' => $time, 'timemodified' => $time, 'status' => 'submitted', 'groupid' => 0, 'latest' => 1];
            $mark = $marked = null;
            if ($i < 2) {
                $mark = 30 + $this->roll("ability/$n", 56) + $this->roll("mark/$i/$n", 16);
                $marked = $assign->duedate + DAYSECS;
                $feedback[$userid] = school_text::FEEDBACK[intdiv($mark - 25, 26)];
                $grades[] = $row + ['timecreated' => $marked, 'timemodified' => $marked, 'grader' => $this->teacher, 'grade' => $mark];
            }
            $gradebook[] = [
                'itemid' => $item->id, 'userid' => $userid, 'rawgrade' => $mark, 'finalgrade' => $mark,
                'usermodified' => $marked ? $this->teacher : $userid, 'timecreated' => $time, 'timemodified' => $marked,
                'feedback' => $feedback[$userid] ?? null, 'feedbackformat' => $marked ? FORMAT_HTML : FORMAT_MOODLE,
            ];
        }
        $DB->insert_records('assign_submission', $submissions);
        $DB->insert_records('assign_grades', $grades);
        $DB->insert_records('grade_grades', $gradebook);

        $texts = $comments = [];
        $of = ['assignment' => $assign->id];
        foreach ($DB->get_records_menu('assign_submission', $of, 'id', 'id, userid') as $id => $userid) {
            $texts[] = $of + ['submission' => $id, 'onlinetext' => school_text::answer($assign->topic), 'onlineformat' => FORMAT_HTML];
        }
        foreach ($DB->get_records_menu('assign_grades', $of, 'id', 'id, userid') as $id => $userid) {
            $comments[] = $of + ['grade' => $id, 'commenttext' => $feedback[$userid], 'commentformat' => FORMAT_HTML];
        }
        $DB->insert_records('assignsubmission_onlinetext', $texts);
        $DB->insert_records('assignfeedback_comments', $comments);
    }
}

function school_course_ids(string $shortname): array {
    global $DB;
    $course = $DB->get_record('course', ['shortname' => $shortname], '*', MUST_EXIST);
    $ids = fn($sql, ...$more) => array_map('intval', $DB->get_fieldset_sql($sql, [$course->id, ...$more]));
    $activities = function (string $kind) use ($course) {
        $all = get_coursemodules_in_course($kind, $course->id);
        ksort($all);
        return array_map(fn($cm) => ['ID' => (int) $cm->instance, 'CMID' => (int) $cm->id, 'Name' => $cm->name], array_values($all));
    };
    return [
        'ID' => (int) $course->id, 'ShortName' => $shortname, 'FullName' => $course->fullname,
        'Students' => $ids(
            'SELECT a.userid
               FROM {role_assignments} a JOIN {context} x ON x.id = a.contextid JOIN {role} r ON r.id = a.roleid
              WHERE x.instanceid = ? AND x.contextlevel = ? AND r.shortname = ? ORDER BY a.id',
            CONTEXT_COURSE,
            'student'
        ),
        'Assignments' => $activities('assign'), 'Pages' => $activities('page'), 'Forum' => $activities('forum')[0],
        'Discussions' => $ids('SELECT id FROM {forum_discussions} WHERE course = ? ORDER BY id'),
    ];
}

global $DB;
if (!$DB->record_exists('course', ['shortname' => $input['large']])) {
    fixture_seed(function (testing_data_generator $generator) use ($input, $DB) {
        $people = ['teacher' => [
            'firstname' => 'Helena', 'lastname' => 'Magalhães', 'email' => 'helena.magalhaes@example.edu', 'city' => 'Lisboa', 'country' => 'PT',
        ]];
        for ($n = 1; $n <= $input['students']; $n++) {
            $people["student$n"] = school_text::student($n);
        }
        $ids = fixture_users($people, $input['password']);
        $students = array_map(fn($n) => $ids["student$n"], range(1, $input['students']));

        (new school_course($generator, $input['large'], $ids['teacher'], $students))->seed(school_text::LARGE, 0, 10, 60, 50);
        foreach (array_keys(school_text::SMALL) as $i => $shortname) {
            if (!$DB->record_exists('course', ['shortname' => $shortname])) {
                (new school_course($generator, $shortname, $ids['teacher'], array_slice($students, 0, 30)))
                    ->seed(school_text::SMALL[$shortname], $i + 1, 5, 10, 5);
            }
        }
    });
}
return [
    'Teacher' => (int) $DB->get_field('user', 'id', ['username' => 'teacher'], MUST_EXIST),
    'Large' => school_course_ids($input['large']),
    'Small' => array_map('school_course_ids', array_keys(school_text::SMALL)),
];
