<?php
// A fixture course's assignments, quiz, lesson and workshop.

function fixture_assign(fixture_course $c): void {
    global $DB;
    $open = function (array $settings, string $variant = '') use ($c): assign {
        $made = $c->module('assign', $settings + [
            'duedate' => time() + 5 * DAYSECS, 'submissiondrafts' => 1, 'maxattempts' => -1, 'attemptreopenmethod' => 'manual',
            'assignsubmission_onlinetext_enabled' => 1, 'assignsubmission_file_enabled' => 1,
            'assignsubmission_file_maxfiles' => 3, 'assignsubmission_file_maxsizebytes' => 0, 'assignfeedback_comments_enabled' => 1,
        ], $variant);
        $c->file($made->context, 'mod_assign', 'introattachment');
        return new assign($made->context, null, null);
    };
    $submit = fn(assign $assign, stdClass $user) => $c->as($user, function () use ($c, $assign, $user) {
        $notices = [];
        $text = ['itemid' => file_get_unused_draft_itemid()] + $c->editor('submission');
        $assign->save_submission((object) ['onlinetext_editor' => $text, 'files_filemanager' => $c->draft()], $notices);
        // The administrator's stays a draft, so that it can still be edited and handed in.
        if ($user->id != $c->admin->id) {
            $assign->submit_for_grading((object) [], $notices);
        }
    });
    $grade = fn(assign $assign, stdClass $user, array $form) => $c->as($c->teacher, fn() => $assign->save_grade($user->id, (object) ($form + [
        'attemptnumber' => -1, 'sendstudentnotifications' => false, 'assignfeedbackcomments_editor' => $c->editor('feedback'),
    ])));
    [$student, $shared] = $c->learners;

    $assign = $open([]);
    $id = $assign->get_instance()->id;
    foreach ($c->learners as $user) {
        $submit($assign, $user);
        $grade($assign, $user, ['grade' => 64]);
        assign::get_uniqueid_for_user_static($id, $user->id);
    }
    $c->keep_rows('submission:assign', 'assign_submission', ['assignment' => $id]);
    $c->keep_rows('grade:assign', 'assign_grades', ['assignment' => $id]);
    $c->comment($assign->get_context(), 'assignsubmission_comments', 'submission_comments', $c->id('submission:assign'));
    $assign->save_user_extension($student->id, time() + 9 * DAYSECS);
    $assign->lock_submission($shared->id);
    $c->keep('override:assign', $DB->insert_record('assign_overrides', [
        'assignid' => $id, 'groupid' => $c->ids['group'][1], 'sortorder' => 1, 'duedate' => time() + 7 * DAYSECS,
    ]));

    $submit($open(['blindmarking' => 1], 'blind'), $student);

    $assign = $open([], 'rubric');
    $rubrics = $c->plugin('gradingform_rubric');
    $criterion = $c->name('criterion');
    $rubric = $rubrics->create_instance($assign->get_context(), 'mod_assign', 'submissions', $c->name('rubric'), $c->name('about the rubric'), [
        $criterion => [$c->name('weak') => 0, $c->name('strong') => 2],
    ]);
    $c->keep('gradingdefinition', $rubric->get_definition());
    $submit($assign, $student);
    $filling = $rubrics->get_submitted_form_data($rubric, 0, [$criterion => ['score' => 2, 'remark' => $c->name('remark')]]);
    $grade(new assign($assign->get_context(), null, null), $student, ['advancedgrading' => $filling]);
}

/** Returns the ids of two new questions, in a question bank activity where Moodle has those. */
function fixture_questions(fixture_course $c): array {
    $context = core_component::get_component_directory('mod_qbank')
        ? $c->module('qbank', ['section' => 0, 'completion' => COMPLETION_TRACKING_NONE])->context
        : $c->context;
    $c->keep('context:questions', $context);
    foreach (['questions', 'spare questions'] as $name) {
        $c->keep('questioncategory', $c->plugin('core_question')->create_question_category([
            'contextid' => $context->id, 'name' => $c->name($name), 'info' => $c->html("about the $name"),
        ]));
    }
    $c->keep('questioncategory:top', question_get_top_category($context->id));
    // Moodle's question generator needs PHPUnit, so save what the editing form would.
    foreach (['first', 'second', 'unused'] as $which) {
        $question = question_bank::get_qtype('truefalse')->save_question((object) ['qtype' => 'truefalse'], (object) [
            'category' => $c->id('questioncategory') . ",$context->id", 'name' => $c->name("$which question"),
            'questiontext' => $c->editor('true or false?'), 'generalfeedback' => $c->editor('general feedback'),
            'feedbacktrue' => $c->editor('right'), 'feedbackfalse' => $c->editor('wrong'),
            'correctanswer' => 1, 'defaultmark' => 1, 'penalty' => 1, 'showstandardinstruction' => 0, 'status' => 'ready',
        ]);
        $c->keep('question', $question);
        core_tag_tag::set_item_tags('core_question', 'question', $question->id, $context, [$c->name('tag')]);
    }
    return array_slice($c->ids['question'], 0, 2);
}

function fixture_quiz(fixture_course $c): void {
    global $DB;
    $questions = fixture_questions($c);
    $settings = ['grade' => 10, 'questionsperpage' => 0, 'quizpassword' => $c->secret, 'timeclose' => time() + 300 * DAYSECS];
    $build = function (string $variant) use ($c, $questions, $settings) {
        $quiz = $c->module('quiz', $settings, $variant);
        foreach ($questions as $id) {
            quiz_add_quiz_question($id, $quiz);
        }
        \mod_quiz\quiz_settings::create($quiz->id)->get_grade_calculator()->recompute_quiz_sumgrades();
        $c->keep_rows(rtrim("slot:$variant", ':'), 'quiz_slots', ['quizid' => $quiz->id]);
        return $quiz;
    };
    $quiz = $build('');
    $DB->insert_record('quiz_feedback', [
        'quizid' => $quiz->id, 'feedbacktext' => $c->html('overall feedback'), 'feedbacktextformat' => FORMAT_HTML, 'mingrade' => 0, 'maxgrade' => 11,
    ]);
    $quizzes = $c->plugin('mod_quiz');
    $quizzes->create_override(['quiz' => $quiz->id, 'userid' => $c->learners[0]->id, 'attempts' => 5, 'password' => $c->secret]);
    $quizzes->create_override(['quiz' => $quiz->id, 'groupid' => $c->ids['group'][1], 'attempts' => 4, 'password' => $c->secret]);
    $c->keep_rows('override:quiz', 'quiz_overrides', ['quiz' => $quiz->id]);
    if (method_exists($quizzes, 'create_grade_item')) {
        $c->keep('quizgradeitem', $quizzes->create_grade_item(['quizid' => $quiz->id, 'name' => $c->name('quiz grade item')]));
    }

    $start = function (stdClass $user) use ($quizzes, $quiz, $DB) {
        $attempt = $quizzes->create_attempt($quiz->id, $user->id);
        // Moodle takes an administrator's attempt for a preview, and deletes it at the next one.
        $DB->set_field('quiz_attempts', 'preview', 0, ['id' => $attempt->id]);
        return $attempt;
    };
    $c->as_learners(function (stdClass $user) use ($c, $start) {
        $attempt = $c->keep($user->id == $c->admin->id ? 'attempt:quiz:admin' : 'attempt:quiz', $start($user));
        $sitting = \mod_quiz\quiz_attempt::create($attempt->id);
        $sitting->process_submitted_actions(time(), false, [1 => ['answer' => 1], 2 => ['answer' => 0]]);
        $sitting->process_attempt(time(), true, false, 0);
    });
    $abandoned = $c->keep('attempt:quiz:abandoned', $start($c->learners[1]));
    \mod_quiz\quiz_attempt::create($abandoned->id)->process_abandon(time(), false);
    $open = $c->keep('attempt:quiz:open', $start($c->admin));
    $c->keep('questionusage', $open->uniqueid);
    $c->keep_rows('questionattempt', 'question_attempts', ['questionusageid' => $open->uniqueid]);
    $first = question_engine::load_questions_usage_by_activity($open->uniqueid)->get_question_attempt(1);
    parse_str(question_flags::get_postdata($first), $flag);
    $c->texts['flagchecksum'] = $flag['checksum'];

    // An attempted quiz can no longer be edited.
    $build('fresh');
}

function fixture_lesson(fixture_course $c): void {
    global $DB;
    $lesson = $c->module('lesson', ['usepassword' => 1, 'password' => $c->secret, 'retake' => 1, 'modattempts' => 1]);
    $lessons = $c->plugin('mod_lesson');
    $question = $c->keep('page:lesson', $lessons->create_question_truefalse($lesson, [
        'title' => $c->name('lesson question'), 'contents_editor' => $c->editor('true or false?'),
        'answer_editor' => [$c->editor('true'), $c->editor('false')], 'response_editor' => [$c->editor('right'), $c->editor('wrong')],
        'score' => [1, 0],
    ]));
    $content = $c->keep('page:lesson', $lessons->create_content($lesson, [
        'title' => $c->name('lesson page'), 'contents_editor' => $c->editor('lesson text'), 'pageid' => $question->id,
        'answer_editor' => [$c->name('continue')], 'jumpto' => [LESSON_NEXTPAGE],
    ]));
    $c->keep_rows('answer:lesson', 'lesson_answers', ['pageid' => $question->id]);
    foreach ($c->learners as $user) {
        $row = ['lessonid' => $lesson->id, 'userid' => $user->id, 'retry' => 0, 'timeseen' => time()];
        $c->keep('attempt:lesson', $DB->insert_record('lesson_attempts', $row + [
            'pageid' => $question->id, 'answerid' => $c->id('answer:lesson'), 'correct' => 1, 'useranswer' => $c->name('true'),
        ]));
        $DB->insert_record('lesson_branch', $row + ['pageid' => $content->id, 'flag' => 0, 'nextpageid' => LESSON_EOL]);
        $DB->insert_record('lesson_timer', $row + ['starttime' => time() - 60, 'lessontime' => time(), 'completed' => 1]);
        $DB->insert_record('lesson_grades', $row + ['grade' => 100, 'completed' => time()]);
    }
    lesson_update_grades($lesson);
    $lessons->create_override(['lessonid' => $lesson->id, 'userid' => $c->learners[0]->id, 'password' => $c->secret]);
}

function fixture_workshop(fixture_course $c): void {
    global $DB;
    $workshops = $c->plugin('mod_workshop');
    $build = function (int $phase, string $variant) use ($c, $DB) {
        $editor = fn($what) => ['itemid' => file_get_unused_draft_itemid()] + $c->editor($what);
        $workshop = $c->module('workshop', [
            'strategy' => 'accumulative', 'latesubmissions' => 1, 'instructauthorseditor' => $editor('for authors'),
            'instructreviewerseditor' => $editor('for reviewers'), 'conclusioneditor' => $editor('conclusion'),
        ], $variant);
        $DB->set_field('workshop', 'phase', $phase, ['id' => $workshop->id]);
        return $workshop;
    };
    $workshop = $build(workshop::PHASE_ASSESSMENT, '');
    $aspect = $c->keep('aspect:workshop', $DB->insert_record('workshopform_accumulative', [
        'workshopid' => $workshop->id, 'sort' => 1, 'description' => $c->html('aspect'), 'descriptionformat' => FORMAT_HTML, 'grade' => 10, 'weight' => 1,
    ]));
    foreach ($c->learners as $i => $author) {
        $submission = $c->keep('submission:workshop', $workshops->create_submission($workshop->id, $author->id, [
            'title' => $c->name('workshop submission'), 'content' => $c->html('my work'), 'contentformat' => FORMAT_HTML, 'grade' => 80,
        ]));
        // Each reviews the next, so the administrator reviews the first.
        $assessment = $c->keep('assessment', $workshops->create_assessment($submission, $c->learners[($i + 2) % 3]->id, [
            'grade' => 80, 'feedbackauthor' => $c->html('peer feedback'), 'feedbackauthorformat' => FORMAT_HTML,
        ]));
        $c->keep('grade:workshop', $DB->insert_record('workshop_grades', [
            'assessmentid' => $assessment, 'strategy' => 'accumulative', 'dimensionid' => $aspect, 'grade' => 8, 'peercomment' => $c->name('peer comment'),
        ]));
    }
    $build(workshop::PHASE_SUBMISSION, 'fresh');
    $c->keep('submission:workshop:open', $workshops->create_submission($build(workshop::PHASE_SUBMISSION, 'open')->id, $c->admin->id, [
        'title' => $c->name('unfinished submission'), 'content' => $c->html('my work'), 'contentformat' => FORMAT_HTML,
    ]));
}
