<?php
// The reference school's names and prose. Everyone in it is invented.

class school_text {
    /** Short name => full name and ten topics. */
    const SMALL = [
        'MAT201' => ['Linear Algebra', 'Vectors|Matrices|Linear systems|Determinants|Vector spaces|Bases and dimension|Linear maps|Eigenvalues|Orthogonality|Least squares'],
        'HIS110' => ['Modern World History', 'The Enlightenment|Atlantic revolutions|Industry|Nationalism|Empires|The Great War|The Depression|The Second World War|Decolonisation|The Cold War'],
        'CHE120' => ['General Chemistry', 'Atoms|The periodic table|Bonding|Stoichiometry|Gases|Solutions|Thermochemistry|Reaction rates|Equilibrium|Acids and bases'],
        'LIT150' => ['Literatura Ibérica', 'Cantigas|Gil Vicente|Camões|Cervantes|Góngora|Eça de Queirós|Pardo Bazán|Pessoa|García Lorca|Saramago'],
        'PHY130' => ['Mechanics', 'Measurement|Motion|Forces|Friction|Work and energy|Momentum|Rotation|Gravitation|Oscillations|Fluids'],
        'CSC100' => ['Introduction to Programming', 'Variables|Conditions|Loops|Functions|Lists|Dictionaries|Files|Testing|Recursion|Sorting'],
        'ECO105' => ['Principles of Economics', 'Scarcity|Supply and demand|Elasticity|Consumers|Firms|Competition|Market failure|National income|Money|Trade'],
    ];
    const LARGE = ['Introduction to Biology', 'Cells|Enzymes|Respiration|Photosynthesis|Cell division|Inheritance|Gene expression|Evolution|Ecosystems|Human physiology'];

    // The lists' lengths are coprime, so a full name repeats only after 1,763 students.
    const FIRST = ['Ana', 'João', 'Chloé', 'Mateo', 'Aisha', 'Lukas', 'Inês', 'Wei', 'Sofía', 'Oliver', 'Priya', 'André', 'Zoë',
        'Kwame', 'Emma', 'Tomáš', 'Yuki', 'Noah', 'Fátima', 'Søren', 'Grace', 'Omar', 'Lucía', 'Daniel', 'Mei', 'Björn', 'Amara',
        'Gabriel', 'Hannah', 'Raúl', 'Leila', 'Ethan', 'Beatriz', 'Arjun', 'Maja', 'François', 'Nadia', 'Samuel', 'Elif', 'Diego', 'Ruth'];
    const LAST = ['Silva', 'Gonçalves', 'Martin', 'García', 'Khan', 'Müller', 'Araújo', 'Chen', 'Fernández', 'Smith', 'Patel',
        'Lefèvre', "O'Brien", 'Mensah', 'Johnson', 'Novák', 'Tanaka', 'Williams', 'Conceição', 'Jørgensen', 'Okafor', 'Haddad',
        'Muñoz', 'Kim', 'Nguyen', 'Lindström', 'Diallo', 'Santos', 'Cohen', 'Pérez', 'Rahimi', 'Brown', 'Ribeiro', 'Sharma',
        'Kowalska', 'Dubois', 'Petrova', 'van der Berg', 'Yılmaz', 'Rossi', 'Taylor-Reid', 'Simões', 'Walker'];
    const PLACES = [['Lisboa', 'PT'], ['São Paulo', 'BR'], ['Porto', 'PT'], ['Málaga', 'ES'], ['Leeds', 'GB'], ['Lyon', 'FR'], ['', '']];

    const TASKS = ['Problem set', 'Essay', 'Report', 'Case study', 'Reflection'];
    const PAGES = ['Lecture notes', 'Reading guide', 'Worked examples', 'Key terms', 'Practice questions', 'Further reading'];
    const BRIEFS = [
        '<p>Answer the questions on <strong>%s</strong> from this week\'s notes. Show your reasoning and cite your sources.</p>',
        '<p>Write about 800 words on <strong>%s</strong>. Use at least two of the set readings.</p>',
        '<p>Summarise what we found about <strong>%s</strong>:</p><ul><li>method</li><li>results</li><li>open questions</li></ul>',
    ];
    const QUESTIONS = [
        ['Question about %s', '<p>I followed the notes on %s until the second example, then got lost. Could someone explain that step?</p>'],
        ['Study group for %s', '<p>A few of us are meeting in the library on Thursday to go over %s. Everyone is welcome!</p>'],
        ['Is %s in the exam?', '<p>Do we need all of %s for the exam, or only what the lecture covered? Thanks in advance.</p>'],
        ['A good source on %s', '<p>Chapter 4 of the textbook explains %s <em>much</em> more clearly than my own notes did.</p>'],
        ['Stuck on the %s exercise', '<p>My answer to the last exercise on %s differs from the solution sheet. Has anyone else had this?</p>'],
    ];
    const FEEDBACK = [
        '<p>Please come to office hours so that we can go over this.</p>',
        '<p>A fair start. Support each claim with evidence.</p>',
        '<p>Clear and well argued. Good work.</p>',
    ];

    /** The profile of student number $n, counted from 1. */
    public static function student(int $n): array {
        $first = self::FIRST[($n - 1) % count(self::FIRST)];
        $last = self::LAST[($n - 1) % count(self::LAST)];
        [$city, $country] = self::PLACES[$n % count(self::PLACES)];
        $mailbox = preg_replace('/[^a-z.]/', '', strtolower(core_text::specialtoascii("$first.$last")));
        return ['firstname' => $first, 'lastname' => $last, 'email' => "$mailbox$n@example.edu", 'city' => $city, 'country' => $country];
    }

    public static function page(string $topic): string {
        return "<h3>$topic</h3><p>This page gathers what we covered in class. Read it before the seminar, and note anything " .
            'that is unclear so that we can discuss it together.</p><h4>By the end you should be able to</h4>' .
            '<ul><li>define the main terms in your own words;</li><li>work through a typical example unaided;</li>' .
            '<li>explain how the topic builds on last week\'s.</li></ul><p>Allow about <strong>two hours</strong> for the ' .
            'reading and the exercises. Questions are welcome in the forum.</p>';
    }

    public static function answer(string $topic): string {
        return "<p>In this piece I look at $topic. I start from the definitions in the notes, apply them to the example " .
            'from the seminar, and finish with two points that I am still unsure about.</p>';
    }
}
