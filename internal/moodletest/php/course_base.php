<?php
// The state that the parts of a fixture course share while it is seeded.

class fixture_course {
    /** Nothing listens on the discard port, so no address in a fixture leads anywhere. */
    const NOWHERE = 'http://127.0.0.1:9';

    /** Kind => ids. Go's Course documents the kinds. */
    public array $ids = [];
    public array $texts = [];

    public stdClass $course;
    public context_course $context;
    public stdClass $admin;
    public stdClass $teacher;
    /** @var stdClass[] those who have work in every activity: a student, the shared student and the administrator */
    public array $learners;

    public function __construct(
        public testing_data_generator $generator,
        public string $marker,
        public string $secret
    ) {
    }

    /** Records an id, or a record's id, under a kind, and returns what it was given. */
    public function keep(string $kind, $made) {
        $this->ids[$kind][] = (int) (is_object($made) ? $made->id : $made);
        return $made;
    }

    /** Records the ids of a table's matching rows, of which there must be some. */
    public function keep_rows(string $kind, string $table, array $conditions): void {
        global $DB;
        $rows = $DB->get_records($table, $conditions, 'id', 'id') ?: throw new coding_exception("nothing was stored in $table");
        foreach ($rows as $row) {
            $this->keep($kind, $row);
        }
    }

    public function id(string $kind): int {
        return $this->ids[$kind][0];
    }

    public function name(string $what): string {
        return "$this->marker $what";
    }

    public function html(string $what): string {
        return "<p>$this->marker $what</p>";
    }

    public function editor(string $what): array {
        return ['text' => $this->html($what), 'format' => FORMAT_HTML, 'itemid' => 0];
    }

    public function plugin(string $component): component_generator_base {
        return $this->generator->get_plugin_generator($component);
    }

    /** Runs $work as $user. */
    public function as(stdClass $user, callable $work) {
        fixture_act_as($user);
        $result = $work($user);
        fixture_act_as($this->admin);
        return $result;
    }

    /** Runs $work once as each learner. */
    public function as_learners(callable $work): void {
        foreach ($this->learners as $user) {
            $this->as($user, $work);
        }
    }

    /** Adds an activity. $variant tells a second one of its kind from the first. */
    public function module(string $kind, array $settings = [], string $variant = ''): stdClass {
        $made = $this->generator->create_module($kind, $settings + [
            'course' => $this->course->id, 'section' => 1, 'name' => $this->name(trim("$kind $variant")),
            'intro' => $this->html("about this $kind"), 'introformat' => FORMAT_HTML,
            'completion' => COMPLETION_TRACKING_MANUAL,
        ]);
        $key = $variant ? "$kind:$variant" : $kind;
        $this->keep("instance:$key", $made);
        $this->keep("cmid:$key", $made->cmid);
        $made->context = $this->keep("context:$key", context_module::instance($made->cmid));
        return $made;
    }

    public function file(context $context, string $component, string $area, int $itemid = 0): void {
        get_file_storage()->create_file_from_string([
            'contextid' => $context->id, 'component' => $component, 'filearea' => $area, 'itemid' => $itemid,
            'filepath' => '/', 'filename' => "$this->marker-$area.txt",
        ], $this->name('file content'));
    }

    /** A new draft area of the current user, with one text file. */
    public function draft(): int {
        global $USER;
        $itemid = file_get_unused_draft_itemid();
        $this->file(context_user::instance($USER->id), 'user', 'draft', $itemid);
        return $itemid;
    }

    public function comment(context $context, string $component, string $area, int $itemid): void {
        global $DB;
        $this->keep("comment:$component", $DB->insert_record('comments', [
            'contextid' => $context->id, 'component' => $component, 'commentarea' => $area, 'itemid' => $itemid,
            'content' => $this->name('comment'), 'format' => FORMAT_MOODLE, 'userid' => $this->teacher->id, 'timecreated' => time(),
        ]));
    }

    public function rate(context $context, string $component, string $area, int $itemid): void {
        (new rating((object) [
            'context' => $context, 'component' => $component, 'ratingarea' => $area, 'itemid' => $itemid,
            'scaleid' => 100, 'userid' => $this->teacher->id,
        ]))->update_rating(70);
    }
}
