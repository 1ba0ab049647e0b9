# What people lose with an activity, by its type. t is the activity's own row.
assign:
  submission|submissions: "SELECT COUNT(*) FROM {assign_submission} WHERE assignment = t.id AND latest = 1 AND status <> 'new'"
book:
  chapter|chapters: "SELECT COUNT(*) FROM {book_chapters} WHERE bookid = t.id"
choice:
  response|responses: "SELECT COUNT(*) FROM {choice_answers} WHERE choiceid = t.id"
data:
  entry|entries: "SELECT COUNT(*) FROM {data_records} WHERE dataid = t.id"
feedback:
  response|responses: "SELECT COUNT(*) FROM {feedback_completed} WHERE feedback = t.id"
forum:
  discussion|discussions: "SELECT COUNT(*) FROM {forum_discussions} WHERE forum = t.id"
glossary:
  entry|entries: "SELECT COUNT(*) FROM {glossary_entries} WHERE glossaryid = t.id"
h5pactivity:
  attempt|attempts: "SELECT COUNT(*) FROM {h5pactivity_attempts} WHERE h5pactivityid = t.id"
lesson:
  attempt|attempts: "SELECT COUNT(*) FROM {lesson_timer} WHERE lessonid = t.id"
quiz:
  attempt|attempts: "SELECT COUNT(*) FROM {quiz_attempts} WHERE quiz = t.id AND preview = 0"
scorm:
  attempt|attempts: "SELECT COUNT(*) FROM {scorm_attempt} WHERE scormid = t.id"
wiki:
  page|pages: "SELECT COUNT(*) FROM {wiki_pages} p JOIN {wiki_subwikis} s ON s.id = p.subwikiid WHERE s.wikiid = t.id"
workshop:
  submission|submissions: "SELECT COUNT(*) FROM {workshop_submissions} WHERE workshopid = t.id AND example = 0"
